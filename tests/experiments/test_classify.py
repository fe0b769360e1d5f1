import shutil

import numpy as np
import pytest
from sklearn.svm import SVC

from rescorer.core.errors import RescoreError
from rescorer.core.phones import CLASSES
from rescorer.experiments import timit
from rescorer.experiments.noise import noise_experiment
from rescorer.experiments.regions import region_experiment
from rescorer.experiments.sources import read_labelled, read_timit, read_transcribed
from rescorer.experiments.vowels import read_vowels, vowel_experiment
from rescorer.formats.utterances import AudioSource
from rescorer.report.printer import Table

VOWELS = "split,speaker,label,x1\ntrain,1,a,0\ntrain,1,b,1\ntrain,2,a,0\ntrain,2,b,1\ntest,3,a,0\n"


def row(table, name):
    return next(cells for first, *cells in table.rows if first == name)


def everything(corpus):
    return {r.audio.path: r for r in [*corpus.train, *corpus.dev, *corpus.test]}


def test_timit_folds_to_44_phones_and_then_39_classes():
    others = {"sil", "sp", "spn", "nsn", "#h", "<sil>", "!sil", "cl", "vcl"}
    labels = {phone for phones in CLASSES.values() for phone in phones} - others
    folded = {timit.FOLDED.get(label, label) for label in labels - {timit.GLOTTAL_STOP}}
    scored = {timit.SCORED_AS.get(label, label) for label in folded}
    assert [len(labels), len(folded - {"sil"}), len(scored)] == [61, 44, 39]
    assert len(timit.CORE_TEST_SPEAKERS) == 24


def test_timit_is_tested_on_the_core_set_without_sa_sentences(tones):
    corpus = read_timit(tones)
    assert [r.speaker for r in corpus.test] == ["mdab0"] * 3
    train, dev = ({r.speaker for r in part} for part in (corpus.train, corpus.dev))
    assert train.isdisjoint(dev) and train | dev == {f"maaa{k}" for k in range(6)}
    assert corpus.scored(np.array(["ao", "s", "sil"])).tolist() == ["aa", "s", "sil"]


def test_an_mlf_and_aligned_words_give_the_same_phones(tones):
    audio, truth = AudioSource(tones).find(), everything(read_timit(tones))
    labelled = everything(read_labelled(audio, tones / "phones.mlf"))
    aligned = everything(read_transcribed(audio, tones / "words.trn", tones / "words.dic"))
    shifts = []
    for path, expected in truth.items():
        np.testing.assert_array_equal(labelled[path].labels, expected.labels)
        np.testing.assert_allclose(labelled[path].ends, expected.ends)
        spoken = aligned[path].labels != "sil"
        np.testing.assert_array_equal(aligned[path].labels[spoken], expected.labels[1:-1])
        shifts.append(aligned[path].starts[spoken] - expected.starts[1:-1])
    assert np.abs(shifts).mean() < 0.03


def test_the_regions_of_each_case(twins):
    """A following /aa/ or /ao/, but not /iy/, gives /f/ or /s/ away. The vowel before does not."""
    tables = {table.name: table for table in region_experiment(read_timit(twins), [("f", "s")])}
    assert [row[0] for row in tables["regions-fv"].rows] == [
        *("FV(1)", "FV(2)", "FV(3)", "FV(1+2)", "FV(1+3)", "FV(2+3)", "FV(1+2+3)"),
        *("FV, unsplit", "weighted"),
    ]
    assert row(tables["regions-fv"], "FV(3)")[-1] < 25 < row(tables["regions-pv"], "PV(1)")[-1]


@pytest.mark.parametrize("known", [False, True])
def test_tones_survive_noise_in_the_waveform(tones, known):
    found = noise_experiment(read_timit(tones), {"white": "white"}, 200, known)
    tables = {table.name: table for table in found}
    errors = tables["white-without-silence"]
    assert max(row(errors, "K_s")) < 10 < row(errors, "PLP")[-1]
    assert row(errors, "K_n + PLP, refitted λ")[-1] < row(errors, "PLP")[-1]
    assert max(row(tables["snr-estimate"], "white, RMS")[1:]) < 1.5


def test_one_command_writes_every_table_and_chart(cli, tones, tmp_path):
    (tmp_path / "vowels.csv").write_text("\ufeff" + VOWELS.replace("\n", "\r\n\r\n"), newline="")
    result = cli(
        *("classify", "--timit", tones, "--vowels", tmp_path / "vowels.csv", "--segments", 100),
        *("--noise", tones / "TEST/DR1/FAKS0", "--out", tmp_path / "out"),
    )
    assert result.exit_code == 0
    page = (tmp_path / "out/results.md").read_text()
    for title in ("Vowel error", "Error by region", "Frame error", "in FAKS0 noise", "weight λ"):
        assert title in result.stdout and title in page
    charts = list((tmp_path / "out").glob("*.png"))
    assert len(charts) == page.count("![") >= 8
    assert all(chart.read_bytes().startswith(b"\x89PNG") for chart in charts)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "lacks its data"),
        ("vowels --timit ROOT", "lacks its data"),
        ("--audio ROOT", "name one corpus"),
        ("--audio ROOT --phones ROOT/words.trn", "without times"),
        ("--audio ROOT/TEST/DR1/MDAB0/SX1.WAV --phones ROOT/phones.mlf", "too few"),
        ("--audio ROOT --ref ROOT/words.trn --dict TMP/pairs", "lacks most"),
        ("--timit ROOT --noise brown", "no such noise"),
        ("--timit ROOT --noise pink --noise pink", "same name"),
        ("regions --timit ROOT --pairs TMP/pairs", "/zh/"),
        ("--vowels TMP/results.md --out TMP", "is an input"),
    ],
)
def test_bad_requests_get_one_line(cli, tones, tmp_path, arguments, message):
    (tmp_path / "pairs").write_text("s zh\n")
    (tmp_path / "results.md").write_text(VOWELS)
    words = [w.replace("ROOT", str(tones)).replace("TMP", str(tmp_path)) for w in arguments.split()]
    result = cli("classify", *words)
    assert result.exit_code == 1 and message in result.stderr.splitlines()[-1]


def test_labels_of_other_audio_are_refused(tones, tmp_path):
    shutil.copytree(tones / "TRAIN", tmp_path / "TRAIN")
    (tmp_path / "TRAIN/DR1/MAAA0/SX1.PHN").write_text("0 160000 aa\n")
    with pytest.raises(RescoreError, match=r"up to 10\.00 s"):
        read_timit(tmp_path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "columns"),
        (VOWELS + "test,3,a,nan", r"csv:7: expected"),
        (VOWELS + "dev,3,a,1", r"csv:7: expected"),
        (VOWELS + "test,3", r"csv:7: expected"),
        (VOWELS.replace(",2,", ",1,"), "two training speakers"),
    ],
)
def test_bad_vowel_files(tmp_path, text, message):
    (tmp_path / "vowels.csv").write_text(text)
    with pytest.raises(RescoreError, match=message):
        read_vowels(tmp_path / "vowels.csv")


def test_deterding_equals_svc(shared):
    train, test = read_vowels(shared / "corpora/deterding.csv")
    assert (len(train.x), len(test.x)) == (528, 462)
    error = vowel_experiment(train, test)[1].rows[0][-1]
    reference = SVC(C=10, gamma=0.5).fit(train.x, train.labels).score(test.x, test.labels)
    assert error == pytest.approx(100 * (1 - reference)) == pytest.approx(30.3, abs=0.05)


def test_the_timit_sample_runs(cli, shared):
    result = cli("classify", "--timit", shared / "corpora/timit-sample", "--noise", "pink")
    assert result.exit_code == 0 and "Phone error in pink noise with silence" in result.stdout


def test_a_table_as_markdown():
    table = Table("t", "Title", ["Pair", "n", "Error"], [["a|b", 12, 3.14], ["c", 3, np.nan]])
    assert table.markdown() == (
        "## Title\n\n"
        "| Pair |   n | Error |\n"
        "| ---- | --: | ----: |\n"
        "| a\\|b |  12 |   3.1 |\n"
        "| c    |   3 |       |\n"
    )
