"""`rescore decode`, beside HVite and PocketSphinx's own decoder."""

import struct
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import soundfile

from rescorer.evaluation.alignment import Rules
from rescorer.features.cepstra import mfcc
from rescorer.formats.audio import read_audio
from rescorer.formats.dictionary import Dictionary, format_dictionary
from rescorer.formats.names import utterance_name
from rescorer.hmm.models import STATES, PhoneModels
from rescorer.pipeline.model import load_model
from rescorer.pipeline.score import score_files
from tools.benchmark.measure import RESCORE, SHARED, Row, run, run_peer
from tools.benchmark.rescoring import tuned_model

_AN4 = SHARED / "corpora/an4"
_TEST = _AN4 / "wav/an4test_clstk"
_USER_KIND, _FRAME_PERIOD = 9, 100_000

_BARE_POCKETSPHINX = """
import pathlib, sys, pocketsphinx, soundfile
audio, dictionary, lm, out = sys.argv[1:]
decoder = pocketsphinx.Decoder(dict=dictionary, lm=lm, loglevel="FATAL")
for path in sorted(pathlib.Path(audio).rglob("*.flac")):
    decoder.reinit_feat()
    decoder.start_utt()
    decoder.process_raw(soundfile.read(path, dtype="int16")[0].tobytes(), full_utt=True)
    decoder.end_utt()
    print(decoder.hyp().hypstr, f"({path.stem})")
    decoder.get_lattice().write_htk(f"{out}/{path.stem}.lat")
"""


def decode_builtin(work: Path) -> Iterator[Row]:
    """The built-in recognizer, and HVite with the same models, network and features."""
    model, htk = work / "monophones.model", work / "htk"
    if not model.exists():
        data = "--audio", _AN4, "--ref", _AN4 / "train.trn", "--dict", _AN4 / "etc/an4.dic"
        run(*RESCORE, "train", *data, "--scorers", "none", "--out", model, cores=2)
    files = sorted(_TEST.rglob("*.flac"))
    export_to_htk(model, files, htk)
    ours = *RESCORE, "decode", "--model", model, "--out", work / "decoded"
    loop = "-w", SHARED / "benchmarks/an4-htk/loop.net", "-p", -30, "-t", 250
    spoken, decoded = work / "hvite.mlf", work / "builtin.trn"
    timed = run(*ours, "--audio", _TEST, *loop, "--dict", htk / "dict", "-i", decoded, repeats=2)
    inputs = "-H", htk / "hmmdefs", "-S", htk / "features.scp", *loop
    lattices = "-n", 5, 1, "-z", "lat", "-m", "-l", htk, "-i", spoken
    theirs = run_peer("HVite", *inputs, *lattices, htk / "dict", htk / "hmmlist")
    title = "decode, built-in word loop, 130 utterances"
    yield Row(
        title, timed, "HVite", theirs, theirs and _agree(spoken, decoded), "HVite gets features"
    )
    yield Row("decode, built-in word loop, one utterance", run(*ours, "--audio", files[0]))
    yield Row("decode, phone loop, 130 utterances", run(*ours, "--audio", _TEST, "--phone-loop"))
    speech = np.concatenate([soundfile.read(file, dtype="int16")[0] for file in files])
    soundfile.write(hour := work / "an-hour.wav", np.resize(speech, 3600 * 16_000), 16_000)
    soundfile.write(tenth := work / "a-tenth.wav", np.resize(speech, 360 * 16_000), 16_000)
    yield Row("decode, built-in word loop, an hour in one piece", run(*ours, "--audio", hour))
    hybrid = *RESCORE, "decode", "--model", tuned_model(work), "--out", work / "decoded"
    for size, audio in (("6 min", tenth), ("an hour", hour)):
        timed = run(*hybrid, "--audio", audio, cores=2)
        yield Row(f"decode, built-in with the encoder, {size} in one piece", timed)


def decode_pocketsphinx(work: Path) -> Iterator[Row]:
    """PocketSphinx with true LM scores, and its bare decoder, which writes none."""
    files, out = (_AN4 / "etc/an4.dic", _AN4 / "etc/an4.lm"), work / "decoded"
    spoken, decoded = work / "bare.trn", work / "sphinx.trn"
    ours = *RESCORE, "decode", "--dict", files[0], "--lm", files[1], "--out", out
    one = run(*ours, "--audio", min(_TEST.rglob("*.flac")), repeats=2)
    timed = run(*ours, "--audio", _TEST, "-i", decoded)
    theirs = run(sys.executable, "-c", _BARE_POCKETSPHINX, _TEST, *files, out)
    spoken.write_text(theirs.result)
    title = "decode, PocketSphinx, 130 utterances"
    yield Row(title, timed, "its bare decoder", theirs, _agree(spoken, decoded))
    yield Row("decode, PocketSphinx, one utterance", one)


def export_to_htk(model_file: Path, audio: Iterable[Path], folder: Path) -> None:
    """Write `hmmdefs`, `hmmlist`, `dict` and `features.scp`: all that HVite needs of a model."""
    model, names = load_model(model_file), []
    folder.mkdir(exist_ok=True)
    for path in audio:
        frames = mfcc(model.front_end.spectra(read_audio(path, model.front_end.rate)))
        header = struct.pack(">iihh", len(frames), _FRAME_PERIOD, 4 * frames.shape[1], _USER_KIND)
        names.append(folder / f"{utterance_name(path)}.mfc")
        names[-1].write_bytes(header + frames.astype(">f4").tobytes())
    (folder / "features.scp").write_text("".join(f'"{name}"\n' for name in names))
    (folder / "hmmdefs").write_text("".join(f"{line}\n" for line in _hmmdefs(model.phone_models)))
    (folder / "hmmlist").write_text("".join(f"{phone}\n" for phone in model.phone_models.phones))
    entries = model.dictionary.entries()
    paused = [entry._replace(phones=(*entry.phones, "sil")) for entry in entries]
    # Our recognizer allows a pause before the first word, even if that is silence itself.
    markers = "!SENT_START [] sil\n!SENT_START [] sil sil\n!SENT_END [] sil\n"
    (folder / "dict").write_text(markers + format_dictionary(Dictionary(entries + paused)))


def _hmmdefs(models: PhoneModels) -> Iterator[object]:
    width = models.means.shape[2]
    yield f"~o <VECSIZE> {width} <USER>"
    for phone, number in models.index.items():
        yield f'~h "{phone}" <BEGINHMM> <NUMSTATES> {STATES + 2}'
        states = range(STATES * number, STATES * (number + 1))
        for place, state in enumerate(states, 2):
            used = np.flatnonzero(models.weights[state])
            yield f"<STATE> {place} <NUMMIXES> {len(used)}"
            for rank, k in enumerate(used, 1):
                yield f"<MIXTURE> {rank} {models.weights[state, k]}"
                yield from (f"<MEAN> {width}", *models.means[state, k])
                yield from (f"<VARIANCE> {width}", *models.variances[state, k])
        stay = models.stay[states]
        moves = np.diag([0, *stay, 0]) + np.diag([1, *(1 - stay)], 1)
        yield from (f"<TRANSP> {STATES + 2}", *moves.ravel(), "<ENDHMM>")


def _agree(spoken: Path, decoded: Path) -> bool:
    """All but one word in a hundred are the same, homophones aside."""
    return score_files(spoken, decoded, rules=Rules((("O", "OH"),))).system.counts.error_rate <= 1


JOBS = {"decode-builtin": decode_builtin, "decode-pocketsphinx": decode_pocketsphinx}
