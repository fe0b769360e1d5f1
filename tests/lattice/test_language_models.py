import gzip
import math
from dataclasses import replace

import numpy as np
import pocketsphinx
import pytest

from rescorer.core.errors import RescoreError
from rescorer.formats import files
from rescorer.formats.dictionary import pocketsphinx_file
from rescorer.formats.lm import arpa
from rescorer.formats.lm.reader import read_lm
from rescorer.formats.slf.reader import read_lattice
from rescorer.formats.slf.writer import format_lattice
from rescorer.formats.transcripts import read_transcripts
from rescorer.lattice import expansion
from rescorer.lattice.expansion import apply_lm, unknown_words
from rescorer.lattice.graph import Lattice
from rescorer.lattice.graph_scores import GRAPH_SCORES
from rescorer.lattice.nbest import nbest
from rescorer.pipeline.weighting import Weighting
from tests.lattice.builders import (
    SEEDS,
    all_paths,
    arpa_text,
    best_words,
    distance,
    random_lattice,
    random_ngrams,
    sentence_logp,
    spoken,
)

NGRAMS = random_ngrams(0, 3)
ARPA = arpa_text(NGRAMS)


@pytest.fixture
def load(tmp_path):
    def load(content):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.lm"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_lm(path)

    return load


def logp(model, sentence):
    words = tuple(sentence.split())
    arcs = np.arange(len(words))
    chain = Lattice("u", np.arange(len(words) + 1), arcs, arcs + 1, arcs, arcs * 0, words, {})
    return apply_lm(chain, model).scores["lm"].sum()


def path_scores(lattice):
    """Each path's LM score and words, by its acoustic score, which no other path has."""
    acoustic, lm = lattice.scores["acoustic"], lattice.scores["lm"]
    return {acoustic[p].sum(): (lm[p].sum(), spoken(lattice, p)) for p in all_paths(lattice)}


@pytest.mark.parametrize("order", [1, 2, 3, 4])
@pytest.mark.parametrize("seed", SEEDS[:20])
def test_every_path_gets_its_sentences_probability(load, seed, order):
    ngrams, lattice = random_ngrams(seed, order), random_lattice(seed)
    found = path_scores(apply_lm(lattice, load(arpa_text(ngrams))))
    assert found.keys() == path_scores(lattice).keys()
    for score, words in found.values():
        assert score == pytest.approx(sentence_logp(ngrams, words), abs=1e-4)


@pytest.mark.parametrize("seed", SEEDS[:20])
def test_pruned_scores_stay_exact_and_a_second_application_changes_nothing(load, seed, monkeypatch):
    monkeypatch.setattr(expansion, "SMALL", 0)
    model, limits = load(ARPA), {"histories": 2, "growth": 1}
    once = apply_lm(random_lattice(seed, 12), model, **limits)
    for score, words in path_scores(once).values():
        assert score == pytest.approx(sentence_logp(NGRAMS, words), abs=1e-4)
    assert format_lattice(apply_lm(once, model, **limits)) == format_lattice(once)


def test_case_variants_and_markers_do_not_matter(load):
    expected = pytest.approx(sentence_logp(NGRAMS, "abc"), abs=1e-4)
    assert logp(load(ARPA), "!SENT_START A <sil> b(2) [NOISE] C !SENT_END </s> !NULL") == expected
    upper = {tuple(map(str.upper, gram)): values for gram, values in NGRAMS.items()}
    assert logp(load(arpa_text(upper)), "a b c") == expected


@pytest.mark.parametrize("marks", [("!ENTER", "!EXIT"), ("SENT-START", "SENT-END")])
def test_htks_sentence_marks(load, marks):
    model = load(ARPA.replace("<s>", marks[0]).replace("</s>", marks[1]))
    for sentence in ("a b c", "<s> a b c </s>", f"{marks[0]} a b c {marks[1]}"):
        assert logp(model, sentence) == pytest.approx(sentence_logp(NGRAMS, "abc"), abs=1e-4)


@pytest.mark.parametrize(
    ("spellings", "words", "encoding"),
    [
        ((r"\'em", r"caf\303\251", r"a\\b", "!!UNK"), ("'em", "café", r"a\b", "<unk>"), "utf-8"),
        (('"\'em"', r"caf\351"), ("'em", "café"), "utf-8"),
        (("'em", "'n'", r"\303", '"a"'), ("'em", "'n'", r"\303", '"a"'), "utf-8"),
        (("café", "Maße"), ("café", "Maße"), "latin-1"),
        (("café", "妈"), ("café", "妈"), "utf-16"),
    ],
)
def test_words_as_each_writer_spells_them(load, spellings, words, encoding):
    data = arpa_text(random_ngrams(0, 2, spellings)).encode(encoding)
    ngrams = random_ngrams(0, 2, words)
    assert load(data).words == ("<s>", "</s>", *words)
    assert logp(load(data), " ".join(words)) == pytest.approx(
        sentence_logp(ngrams, words), abs=1e-4
    )
    assert arpa.standard_text(data) == arpa_text(ngrams)


@pytest.mark.parametrize("filler", ["[noise]", "++UM++", "<sil>", "!SIL", "sil"])
def test_a_filler_that_the_model_lists_is_a_word_of_it(load, filler):
    ngrams = random_ngrams(2, 3, ("a", "b", filler))
    expected = sentence_logp(ngrams, ["a", filler, "b"])
    found = logp(load(arpa_text(ngrams)), f"<s> a {filler.upper()} [laugh] !NULL b")
    assert found == pytest.approx(expected, abs=1e-4)


def test_a_pause_is_free_if_the_model_never_predicts_it_or_has_a_rare_namesake(load):
    model = load(arpa_text(NGRAMS | {("-pau-",): (-99, 0), ("sil",): (-6, 0)}))
    assert logp(model, "a -pau- b sil c") == pytest.approx(sentence_logp(NGRAMS, "abc"), abs=1e-4)


@pytest.mark.parametrize("seed", SEEDS[:10])
def test_kaldis_other_costs_outlive_its_lm(tmp_path, seed):
    """Each path gains the new model's score and loses the old one's, and nothing else changes."""
    new = random_ngrams(seed + 1, 2)
    (tmp_path / "old").write_text(ARPA)
    (tmp_path / "new").write_text(arpa_text(new))
    lattice = replace(random_lattice(seed), comments=(GRAPH_SCORES,))
    weighting = Weighting(tmp_path / "new", old_lm=tmp_path / "old")
    expected = [
        lattice.arc_scores()[path].sum()
        + lattice.scales.lm * (sentence_logp(new, words) - sentence_logp(NGRAMS, words))
        for path in all_paths(lattice)
        for words in [spoken(lattice, path)]
    ]
    for _ in range(2):
        lattice = weighting.apply(lattice)
        found = [lattice.arc_scores()[path].sum() for path in all_paths(lattice)]
        assert sorted(found) == pytest.approx(sorted(expected), abs=1e-3)


def test_a_sentence_may_follow_another(load):
    expected = sentence_logp(NGRAMS, "ab") + sentence_logp(NGRAMS, "c")
    assert logp(load(ARPA), "<s> a b </s> <s> c </s>") == pytest.approx(expected, abs=1e-4)


def test_an_unknown_word_is_unk_or_else_the_rarest_word(load):
    open_ngrams = random_ngrams(1, 2, ("a", "<unk>"))
    expected = sentence_logp(open_ngrams, ["a", "<unk>", "a"])
    assert logp(load(arpa_text(open_ngrams)), "a x a") == pytest.approx(expected, abs=1e-4)
    rarest = min(value[0] for gram, value in NGRAMS.items() if len(gram) == 1)
    expected = sentence_logp(NGRAMS | {("x",): (rarest, 0)}, "axa")
    assert logp(load(ARPA), "a x a") == pytest.approx(expected, abs=1e-4)
    lattice = replace(random_lattice(3), vocabulary=("!NULL", "<sil>", "a", "x", "c", "d"))
    assert unknown_words(lattice, load(ARPA)) == ["x"]
    with pytest.raises(RescoreError, match="none of the lattice's words"):
        logp(load(ARPA), "x y z")


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(ARPA.encode()),
        "\ufeff" + ARPA.replace("\n", "\r\n"),
        "A preamble that names the \\data\\ mark\n" + ARPA.replace("\t", "  ").rstrip(),
        ARPA.replace("\n", "\n\n").replace("=", " = "),
        ARPA.replace("\n\n\\1", "\nngram 4=0\n\\1"),
    ],
    ids=["gzip", "windows", "preamble", "blank lines", "empty order"],
)
def test_ordinary_files_give_the_clean_result(load, content):
    assert logp(load(content), "a b c d a") == logp(load(ARPA), "a b c d a")


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ("hello", "not a language model"),
        (ARPA[: ARPA.index("\\end")], "expected .end"),
        (ARPA[: ARPA.index("\\3-grams")], "3-grams, but 0 follow"),
        (ARPA.replace("ngram 1=6", "ngram 1=5"), r"lm:12: more 1-grams"),
        (ARPA.replace("ngram 1=6", "ngram 1=99999999"), "truncated"),
        (ARPA.replace("ngram 1=6", "ngram 1=999999999"), "limits"),
        (ARPA.replace("\td\t", "\tc\t"), "listed twice"),
        (ARPA.replace("\td\t", "\te\t"), "not among the 1-grams"),
        (ARPA.replace("\td\t", "\td\tnan "), "lm:12: expected a log probability"),
        (b"\x11\0\0\0Darpa Trigram LM\0", "DMP"),
        (ARPA.replace("ngram 2=", "ngram 2~"), "HTK's binary form"),
        (b"Trie Language Model\x03" + b"\xff" * 99, "damaged"),
    ],
    ids=lambda value: value[:20] if len(value) < 40 else "",
)
def test_faults_are_named(load, content, problem):
    with pytest.raises(RescoreError, match=problem):
        load(content)


def test_binary_models_score_as_pocketsphinx_does(load, tmp_path):
    for order in (1, 2, 3, 4):
        ngrams = random_ngrams(order, order)
        ngrams = {
            g: v
            for g, v in ngrams.items()
            if all(g[a:b] in ngrams for b in range(1, len(g) + 1) for a in range(b))
        }
        (tmp_path / "text").write_text(arpa_text(ngrams))
        theirs = pocketsphinx.NGramModel.readfile(str(tmp_path / "text"))
        theirs.write(str(tmp_path / "binary"), theirs.str_to_type("bin"))
        model = load((tmp_path / "binary").read_bytes())
        for words in np.random.default_rng(0).choice(list("abcd"), (20, 5)).tolist():
            expected = sentence_logp(ngrams, words)
            assert logp(model, " ".join(words)) == pytest.approx(expected, abs=0.01)


def test_en_us_scores_as_pocketsphinx_does():
    model = read_lm("en-us")
    theirs = pocketsphinx.NGramModel.readfile(str(pocketsphinx_file("en-us.lm.bin")))
    common = np.array(model.words)[np.argsort(-model.logp[: len(model.words)])[:300]]
    for words in np.random.default_rng(0).choice(common[common != "</s>"], (200, 6)).tolist():
        sentence = ["<s>", *words, "</s>"]
        steps = (theirs.prob(sentence[max(0, n - 2) : n + 1][::-1]) for n in range(1, 8))
        expected = sum(steps) * math.log(1.0001)
        assert logp(model, " ".join(words)) == pytest.approx(expected, abs=0.005)


def test_en_us_finds_the_decoders_words_without_blowing_up(shared):
    folder = shared / "benchmarks/libri-sphinx"
    first_pass, differences, total = read_transcripts(folder / "dev.first-pass.trn"), 0, 0
    for path in sorted((folder / "dev").iterdir())[::4]:
        lattice = read_lattice(path)
        expanded = apply_lm(lattice, read_lm("en-us"))
        assert expanded.n_arcs <= max(2.5 * lattice.n_arcs, 2500)
        assert len(nbest(expanded, 5)) == len(nbest(lattice, 5))
        words = [word.text.lower() for word in first_pass[lattice.name]]
        differences += distance(best_words(expanded).split(), words)
        total += len(words)
    assert differences < 0.04 * total


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_model_read_in_blocks_is_the_same_and_its_faults_have_their_lines(
    load, monkeypatch, pack
):
    text = arpa_text(random_ngrams(0, 4)).rstrip()
    whole = arpa.parse(text.encode())
    for name in ("_HEAD", "_BLOCK"):
        monkeypatch.setattr(files, name, 16)
    model = load(pack(text.encode()))
    for ours, theirs in zip(model.trie, whole.trie, strict=True):
        np.testing.assert_array_equal(ours, theirs)
    lines = text.splitlines()
    lines[-4] = "x" + lines[-4]
    with pytest.raises(RescoreError, match=f"lm:{len(lines) - 3}: expected a log"):
        load(pack("\n".join(lines).encode()))
