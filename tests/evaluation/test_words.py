"""Which labels are one word: case, letters, markers and punctuation, as files have them."""

import pytest

from rescorer import score_files


@pytest.fixture
def count(tmp_path):
    """Errors and reference words. `|` separates utterances."""

    def count(said, heard, dictionary=None, **options):
        for name, text in (("ref", said), ("hyp", heard)):
            lines = (f"{line} (u{k})\n" for k, line in enumerate(text.split("|")))
            (tmp_path / name).write_text("".join(lines))
        if dictionary:
            options["dictionary"] = tmp_path / "dict"
            options["dictionary"].write_text(dictionary)
        counts = score_files(tmp_path / "ref", tmp_path / "hyp", **options).system.counts
        return counts.errors, counts.length

    return count


@pytest.mark.parametrize(
    ("said", "heard", "errors"),
    [
        ("die Maße", "die Masse", 1),
        ("DIE STRASSE", "die straße", 0),
        ("DIE MASSE|DIE MASSE", "die Maße|die Masse", 1),
        ("ktAb AlTAlb fy AlSf", "ktAb AltAlb fy Alsf", 2),
        ("rAmaH gacchati", "ramaH gacchati", 1),
        ("ktAb|Sbr", "ktAb|sbr", 1),
        ("Ask McDonald for an iPhone", "ask McDonald for an iphone", 0),
        ("The PhD thesis", "the phd thesis", 0),
        ("Irmak İzmir ılık", "ırmak izmir ılık", 0),
        ("ılık sır", "ilik sır", 1),
        ("ΟΔΟΣ", "οδος", 0),
        ("I said so", "I SAID SO", 0),
    ],
)
def test_case(count, said, heard, errors):
    assert count(said, heard)[0] == errors


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        ('Call "Anna", please.', "CALL ANNA PLEASE"),
        ("Well... no—yes -- (maybe) - fine!", "well no yes maybe fine"),
        ("We’re in C++, and C#.", "we're in C++ and C#"),
        ("He said 'go home', twice.", "he said go home twice"),
        ("He said ‘don’t’.", "he said don't"),
        ("Get 'em, at the dogs' home.", "get 'em at the dogs' home"),
        ("¿Qué tal? ¡Bien!", "qué tal bien"),
        ("« Oui » , l’été !", "oui l'été"),
        ("„Ja“, sagte er.", "ja sagte er"),
        ("你好，世界。「再见」", "你好 世界 再见"),
        ("مرحبا، كيف الحال؟\u200f", "مرحبا كيف الحال"),
        ("नमस्ते दुनिया।", "नमस्ते दुनिया"),
        ("Ինչպե՞ս ես։", "ինչպես ես"),
        ("Τι κάνεις;", "τι κάνεις"),
        ("Pay 1,000.50 at 10:30, or .5 of it.", "pay 1,000.50 at 10:30 or .5 of it"),
        ("A well-known man [noise], <unk>.", "a well-known man <unk>"),
        ("Mr. Lee of the U.S. chose plan A.", "MR. LEE OF THE U.S. CHOSE PLAN A"),
        ("Read(2), please.", "read please"),
        ("GO HOME.", "GO HOME"),
        ("‘It´s late,", "it's late"),
        ("so go home.’", "so go home"),
    ],
)
def test_prose_scores_as_the_clean_words(count, typed, clean):
    assert count(typed, clean) == count(typed, typed) == (0, len(clean.split()))
    assert count(typed, "")[0] == len(clean.split())


@pytest.mark.parametrize(
    ("said", "heard"),
    [
        ("We're here.", "were here"),
        ("Use C++.", "use C"),
        ("THE DOGS' HOME", "THE DOGS HOME"),
        ("GET 'EM", "GET EM"),
        ("SHE- SHE WENT", "SHE SHE WENT"),
        ("A. B. C.", "A B. C."),
        ("A B. C.", "A. B. C."),
        ("YES ,COMMA NO ,COMMA", "YES COMMA NO ,COMMA"),
    ],
)
def test_signs_that_are_part_of_a_word_count(count, said, heard):
    assert count(said, heard)[0] == 1


def test_a_full_stop_may_be_the_words_or_the_sentences(count):
    dictionary = "come k ah m\nin ih n\nin. ih n ch\n"
    assert count("Come in.|Come in.", "come in|come in.", dictionary) == (0, 4)


def test_a_dictionary_tells_words_from_markers_and_from_each_other(count):
    dictionary = "sil s i l\nsp sp\nPAUSA [] sil\nWeg v e: k\nweg v E k\nder d e: 6\n"
    assert count("der sil sp", "PAUSA der") == (1, 1)
    assert count("der sil sp", "PAUSA der", dictionary) == (1, 2)
    assert count("Der Weg", "der weg") == (0, 2)
    assert count("Der Weg", "der weg", dictionary) == (1, 2)


def test_literal_comparison(count):
    assert count("Go sil READ(2) home. now", "go READ home now", literal=True) == (4, 5)
    assert count("AH0 k-ae+t", "AH1 k-ae+t", literal=True, level="phone") == (1, 2)


@pytest.mark.parametrize(
    ("said", "heard", "errors"),
    [
        ("S I p", "s I p", 1),
        ("m a1 m a3", "m a2 m a3", 1),
        ("k { t @", "k t", 2),
        ("AH0", "ah1", 0),
    ],
)
def test_phones(count, said, heard, errors):
    assert count(said, heard, level="phone")[0] == errors
