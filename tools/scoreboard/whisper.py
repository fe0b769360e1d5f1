"""Whisper-base alone, as the recognizer that a user might switch to. Needs the `neural` extra."""

import re
from collections.abc import Callable, Container
from itertools import groupby, islice
from pathlib import Path
from time import process_time

lazy import torch
lazy import transformers

from rescorer.core.arrays import Floats
from rescorer.core.words import Word
from rescorer.formats.audio import read_audio
from rescorer.formats.dictionary import read_dictionary
from rescorer.formats.hub import PINNED
from rescorer.formats.transcripts import read_transcripts, write_transcripts
from rescorer.formats.utterances import AudioSource
from rescorer.pipeline.encoders import DEFAULT
from tools.scoreboard.tasks import AN4, LIBRI, NOISY, SPHINX, Table, error

_RATE = 16_000
_TOKENS_A_SECOND = 12  # Cuts off a decoder that repeats itself.
_MOST_REPEATS = 3
_PROMPT = "Rubout, Q, D, L, W, Y, six twenty. Erase, K, M, E, fifty six. Enter, one, O, four."


def whisper_table(work: Path) -> Table:
    yield "Benchmark", "Whisper-base alone", "CPU seconds for each second of audio"
    spelled = _recognizer(_PROMPT, read_dictionary(AN4 / "etc/an4.dic"))
    for task, transcribe in ((SPHINX, spelled), (NOISY, spelled), (LIBRI, _recognizer())):
        found = AudioSource(task.audio).find()
        names = read_transcripts(task.corpus / "test.trn")
        audio = {name: read_audio(found[name].audio, _RATE) for name in names}
        started, words = process_time(), {name: transcribe(x) for name, x in audio.items()}
        cost = (process_time() - started) * _RATE / sum(map(len, audio.values()))
        write_transcripts(best := work / f"whisper-{task.name}.trn", words)
        yield f"`{task.name}`", error(task.score(best)), f"{cost:.2f}"


def _recognizer(
    prompt: str = "", vocabulary: Container[str] | None = None
) -> Callable[[Floats], list[Word]]:
    """Greedy search in English on one thread, with digits suppressed and punctuation dropped.

    For a spelling task it gets a prompt, and words outside the vocabulary are taken as letters.
    """
    torch.set_num_threads(1)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    source = {"pretrained_model_name_or_path": DEFAULT, "revision": PINNED[DEFAULT]}
    processor = transformers.WhisperProcessor.from_pretrained(**source)
    model = transformers.WhisperForConditionalGeneration.from_pretrained(**source).eval()
    texts = processor.batch_decode([[token] for token in range(processor.tokenizer.eos_token_id)])
    digits = [token for token, text in enumerate(texts) if re.search(r"[\d%$£]", text)]
    suppressed = [*model.generation_config.suppress_tokens, *digits]

    def transcribe(samples: Floats) -> list[Word]:
        features = processor(samples, sampling_rate=_RATE, return_tensors="pt").input_features
        tokens = model.generate(
            features,
            language="en",
            prompt_ids=processor.get_prompt_ids(prompt, "pt") if prompt else None,
            suppress_tokens=suppressed,
            max_new_tokens=_TOKENS_A_SECOND * (1 + len(samples) // _RATE),
        )
        words = re.findall(
            r"\w+(?:'\w+)*", processor.decode(tokens[0], skip_special_tokens=True).upper()
        )
        if vocabulary is not None:
            words = [part for word in words for part in ([word] if word in vocabulary else word)]
        return [Word(word) for _, run in groupby(words) for word in islice(run, _MOST_REPEATS)]

    return transcribe
