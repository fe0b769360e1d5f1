from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rescorer.core.errors import RescoreError
from rescorer.core.words import Word, is_marker, without_variant
from rescorer.formats.labels import parse_labels
from rescorer.formats.pairs import read_pairs
from rescorer.formats.transcripts import read_transcripts, write_transcripts

PIECES = [
    *("#!MLF!#\n", '"*/u.lab"\n', ".\n", "///", "\n", " ", "\t", '"', "'", "\\", "\\377", "*", "?"),
    *("(", ")", "(u)", "{ ", "#", ";;", "0", "10", "0.5", "-1", "1e99", "nan", "A", "é", "s[2]"),
]
noise = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)
labels = st.text("aZé05.-+'\"\\#;/*()<>[]", min_size=1, max_size=5).filter(
    lambda text: not is_marker(text) and without_variant(text) == text
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("properties")


@pytest.mark.parametrize("file", ["x.txt", "x.mlf", "x.trn", "x.ctm", "x.lab"])
@given(text=noise, level=st.sampled_from(["word", "phone"]))
def test_any_text_is_read_or_refused_in_one_line(folder, file, text, level):
    (folder / file).write_text(text)
    try:
        transcripts = read_transcripts(folder / file, ["u"], level=level)
    except RescoreError as error:
        assert file in str(error)
        assert "\n" not in str(error)
        return
    for word in (word for words in transcripts.values() for word in words):
        assert word.text
        assert word.end is None or 0 <= word.start <= word.end


@given(text=noise)
def test_any_text_gives_pairs_or_is_refused(folder, text):
    (folder / "pairs").write_text(text)
    with suppress(RescoreError):
        assert all(pair.first != pair.second for pair in read_pairs(folder / "pairs"))


@pytest.mark.parametrize("file", ["x.mlf", "x.trn"])
@given(texts=st.lists(st.lists(labels, max_size=3), min_size=1, max_size=3))
def test_what_is_written_comes_back(folder, file, texts):
    words = {f"ü {number}.x": list(map(Word, each)) for number, each in enumerate(texts)}
    write_transcripts(folder / file, words)
    assert read_transcripts(folder / file) == words


@given(
    rows=st.lists(st.tuples(st.integers(0, 10**9), labels, st.floats(-1, 1)), max_size=4),
    layout=st.sampled_from(["{1}", "{0} {0}0 {1}", "{0} {0}0 {1} {2:f}"]),
)
def test_reading_by_columns_equals_reading_by_lines(rows, layout):
    def parsed(lines):
        with suppress(RescoreError):
            return parse_labels(lines, "word", "x")

    lines = [layout.format(*row) for row in rows]
    assert parsed(lines) == parsed([f" {line}" for line in lines])
