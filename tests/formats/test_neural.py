"""Models of `transformers`: the tree of tokens against each sentence alone."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from rescorer import RescoreError
from rescorer.formats.lm import neural
from rescorer.lattice.prefixes import PrefixTree
from tests.causal import write_model

SENTENCES = [["SEE", "ME", "OFF"], ["SEE", "MOSS", "OFF"], ["SEE", "ME"], ["PARIS", "SAW", "你好"]]


def totals(model, sentences):
    tree, paths = PrefixTree(), []
    for words in sentences:
        paths.append([0])
        for word in words:
            paths[-1].append(tree.extended(paths[-1][-1], word))
    of_words, of_ends = model.score(tree, {path[-1] for path in paths})
    return [of_words[path].sum() + of_ends[path[-1]] for path in paths]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("llama"))


@pytest.mark.parametrize(
    ("kind", "reads_trees"), [("llama", True), ("gpt2", True), ("bloom", False)]
)
def test_a_tree_scores_as_its_sentences_do_alone(kind, reads_trees, tmp_path):
    model = neural.open_neural_model(write_model(tmp_path, kind))
    assert model._transformer._reads_trees == reads_trees
    alone = [totals(model, [words])[0] for words in SENTENCES]
    assert totals(model, SENTENCES) == pytest.approx(alone, abs=1e-3)
    assert len(set(alone)) == 4


def test_the_answers_are_the_models_own_also_in_several_passes(folder, monkeypatch):
    import torch

    from rescorer.formats.lm import transformer

    monkeypatch.setattr(transformer, "_PASS_TOKENS", 4)
    network, tree, tokens = transformer.load_pretrained(folder)[1], PrefixTree(), list(range(5, 19))
    for prefix, token in enumerate(tokens):
        tree.extended(prefix, token)
    found = transformer.Transformer(network, [1, 2]).answer(tree, list(enumerate(tokens))[1:])
    with torch.no_grad():
        expected = network(torch.tensor([tokens[:-1]])).logits[0].log_softmax(1).numpy()
    assert found[0] == pytest.approx(expected[range(13), tokens[1:]], abs=1e-4)
    assert found[1] == pytest.approx(np.logaddexp(expected[:, 1], expected[:, 2]), abs=1e-4)


def test_the_trees_of_several_threads_go_through_together_as_on_a_gpu(folder):
    model = neural.open_neural_model(folder)
    expected, engine = totals(model, SENTENCES), model._transformer
    engine.is_on_gpu, run, sizes = True, engine._run, []
    engine._run = lambda one: sizes.append(len(one.tokens)) or run(one)
    with ThreadPoolExecutor(4) as pool:
        with engine._turn:
            found = pool.map(lambda words: totals(model, [words])[0], SENTENCES)
            while len(engine._waiting) < 4:
                pass
        assert (list(found), len(sizes)) == (pytest.approx(expected, abs=1e-3), 1)


def test_no_code_of_a_folder_is_run(tmp_path):
    write_model(tmp_path)
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    own = {
        "model_type": "own",
        "auto_map": {"AutoConfig": "own.A", "AutoModelForCausalLM": "own.B"},
    }
    (tmp_path / "config.json").write_text(json.dumps(own))
    with pytest.raises(RescoreError, match="cannot be loaded"):
        neural.open_neural_model(tmp_path)
    assert not (tmp_path / "ran").exists()


def test_a_model_that_looks_ahead_is_refused(tmp_path):
    with pytest.raises(RescoreError, match="no causal language model"):
        neural.open_neural_model(write_model(tmp_path, "bert"))


def test_without_the_extra_one_line_says_how_to_install_it(cli, model, work, monkeypatch):
    monkeypatch.setattr(neural, "find_spec", lambda _: None)
    result = cli("--model", model, "--lattice", "in", "--neural-lm", "a/b", "-i", "a.trn")
    (line,) = result.stderr.splitlines()
    assert (result.exit_code, 'pip install ".[neural]"' in line) == (1, True)
