"""Running a model of `transformers` over trees of tokens. Only this module imports PyTorch."""

import os
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from itertools import batched
from typing import Any, NamedTuple

import numpy as np
import torch
import transformers

from rescorer.core.arrays import Floats, Ints
from rescorer.core.errors import RescoreError
from rescorer.formats.files import PathLike
from rescorer.lattice.prefixes import PrefixTree

_PASS_TOKENS = 384
_HISTORY = 64  # Tokens before a part of a large tree that are read again for it.
_BATCH_TOKENS = 2048


class _Pass(NamedTuple):
    """Tokens with their parents, or -1; and questions: after which of them, for which token."""

    tokens: Ints
    parents: Ints
    rows: Ints
    wanted: Ints


def device() -> str:
    return str(torch.accelerator.current_accelerator(check_available=True) or "cpu")


def load_pretrained(name: PathLike) -> tuple[Any, Any]:
    """Return a tokenizer and its model, which is on the GPU if there is one."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()  # Its thread would rule out forking.
    path, safely = os.fspath(name), {"trust_remote_code": False}
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(path, **safely)
        network, loading = transformers.AutoModelForCausalLM.from_pretrained(
            path, dtype=torch.float32, weights_only=True, output_loading_info=True, **safely
        )
    except Exception as error:  # The library raises many kinds, and so do those that it calls.
        cause = str(error).strip().partition("\n")[0][:200]
        raise RescoreError(f"cannot be loaded as a causal language model ({cause})", name) from None
    if missing := sorted(loading["missing_keys"]):
        raise RescoreError(f"lacks the weights {missing[0]}; give a causal language model", name)
    return tokenizer, network.to(device()).eval()


class Transformer:
    """A tree is read as one sequence, in which each token attends to its ancestors alone.

    A model that takes no such mask reads each branch as a sequence of its own. On a GPU, the trees
    of all threads that are waiting go through together. On a CPU each goes alone, and on one
    thread, so that its scores depend on nothing else.
    """

    def __init__(self, network: Any, marks: Sequence[int]) -> None:
        self._network, self._device = network, network.device
        self.is_on_gpu = self._device.type != "cpu"
        self._marks = torch.tensor(marks, device=self._device)
        self._waiting: list[tuple[_Pass, Future[Floats]]] = []
        self._turn = threading.Lock()
        self._reads_trees = self._probed()

    def answer(self, tree: PrefixTree[int], questions: Sequence[tuple[int, int]]) -> Floats:
        """(2, questions): log P(token | prefix), and log P(any of the marks | prefix)."""
        rows, wanted = np.array(questions).T
        answers = np.empty((2, len(questions)))
        for asked, one in _passes(tree, rows, wanted):
            answers[:, asked] = self._together(one) if self.is_on_gpu else self._run(one)
        return answers

    def _together(self, own: _Pass) -> Floats:
        self._waiting.append((own, answer := Future[Floats]()))
        with self._turn:
            while not answer.done():
                batch = [self._waiting.pop(0)]
                while self._waiting and sum(len(each.tokens) for each, _ in batch) < _BATCH_TOKENS:
                    batch.append(self._waiting.pop(0))
                try:
                    found = self._run(_joined([each for each, _ in batch]))
                except Exception as error:
                    for _, future in batch:
                        future.set_exception(error)
                    continue
                for each, future in batch:
                    mine, found = np.split(found, [len(each.rows)], axis=1)
                    future.set_result(mine)
        return answer.result()

    @torch.inference_mode()
    def _run(self, one: _Pass) -> Floats:
        logits = self._of_tree(one) if self._reads_trees else self._of_branches(one)
        rows, wanted = (torch.as_tensor(each, device=self._device) for each in one[2:])
        predicted = self._marks[self._marks < logits.shape[1]]  # A tokenizer may have more tokens.
        totals, marks = logits.logsumexp(1), logits[:, predicted].logsumexp(1)
        return (torch.stack([logits[rows, wanted], marks[rows]]) - totals[rows]).cpu().numpy()

    def _of_tree(self, one: _Pass) -> torch.Tensor:
        sees = _ancestry(one.parents)
        mask = np.where(sees, np.float32(0), np.finfo(np.float32).min)[None, None]
        return self._logits(
            input_ids=one.tokens[None], position_ids=sees.sum(axis=1)[None] - 1, attention_mask=mask
        )[0]

    def _of_branches(self, one: _Pass) -> torch.Tensor:
        sees, found = _ancestry(one.parents), dict[int, torch.Tensor]()
        for leaf in np.setdiff1d(np.arange(len(sees)), one.parents):
            branch = np.flatnonzero(sees[leaf]).tolist()
            logits = self._logits(input_ids=one.tokens[None, branch])[0]
            found |= {
                n: row.clone() for n, row in zip(branch, logits, strict=True) if n not in found
            }
        return torch.stack([found[number] for number in range(len(sees))])

    def _logits(self, **inputs: np.ndarray) -> torch.Tensor:
        torch.set_num_threads(1)
        tensors = {
            name: torch.as_tensor(each, device=self._device) for name, each in inputs.items()
        }
        return self._network(**tensors, use_cache=False).logits

    @torch.inference_mode()
    def _probed(self) -> bool:
        """Whether a small tree gives what its branches do. A model that looks ahead is refused."""
        tokens, none = np.arange(4) + 5, np.zeros(0, int)
        fork = _Pass(tokens, np.array([-1, 0, 0, 2]), none, none)
        expected = self._of_branches(fork).log_softmax(1)
        alone = self._logits(input_ids=tokens[None, :1])[0, 0].log_softmax(0)
        if not torch.allclose(alone, expected[0], atol=1e-2):
            raise RescoreError(
                "is no causal language model: its outputs depend on later words",
                self._network.name_or_path,
            )
        try:
            return torch.allclose(self._of_tree(fork).log_softmax(1), expected, atol=2e-3)
        except AssertionError, IndexError, RuntimeError, TypeError, ValueError:
            return False


def _passes(tree: PrefixTree[int], rows: Ints, wanted: Ints) -> Iterator[tuple[Ints, _Pass]]:
    """Divide the questions by depth. Only the prefixes that lead to one are read."""
    depths = [0]
    for parent in tree.parents[1:]:
        depths.append(depths[parent] + 1)
    for part in batched(
        sorted(set(rows.tolist()), key=depths.__getitem__), _PASS_TOKENS, strict=False
    ):
        nodes, shallowest = set[int](), max(depths[part[0]] - _HISTORY, 1)
        for node in part:
            while depths[node] >= shallowest and node not in nodes:
                nodes.add(node)
                node = tree.parents[node]
        places = {node: place for place, node in enumerate(sorted(nodes))}
        asked = np.flatnonzero(np.isin(rows, part))
        tokens = np.array([tree.items[node] for node in places])
        parents = np.array([places.get(tree.parents[node], -1) for node in places])
        yield (
            asked,
            _Pass(tokens, parents, np.array([places[n] for n in rows[asked]]), wanted[asked]),
        )


def _joined(passes: Sequence[_Pass]) -> _Pass:
    shifts = np.cumsum([0, *(len(each.tokens) for each in passes)])
    moved = [
        each._replace(
            parents=np.where(each.parents < 0, -1, each.parents + shift), rows=each.rows + shift
        )
        for each, shift in zip(passes, shifts, strict=False)
    ]
    return _Pass(*map(np.concatenate, zip(*moved, strict=True)))


def _ancestry(parents: Ints) -> np.ndarray:
    """(tokens, tokens): whether each is the other or descends from it."""
    sees = np.eye(len(parents), dtype=bool)
    for token, parent in enumerate(parents.tolist()):
        if parent >= 0:
            sees[token] |= sees[parent]
    return sees
