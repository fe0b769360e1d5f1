"""`score --characters` against jiwer, and text that lines up."""

import json

import jiwer
import numpy as np
import pytest

from rescorer import score_files
from rescorer.report.printer import plain_table


def write(path, sentences):
    path.write_text("".join(f"{text} (u{number})\n" for number, text in enumerate(sentences)))
    return path


@pytest.mark.parametrize("letters", ["abc  ", "你好世界", "กขาิ่", "가나다 "])
def test_the_rate_is_jiwers(cli, tmp_path, letters):
    rng = np.random.default_rng(0)
    references, hypotheses = (
        [" ".join((letters[0] + "".join(rng.choice(list(letters), 12))).split()) for _ in range(30)]
        for _ in range(2)
    )
    files = "--ref", write(tmp_path / "r", references), "--hyp", write(tmp_path / "h", hypotheses)
    result = json.loads(cli("score", *files, "--characters", "--json").stdout)
    assert result["error_rate"] == pytest.approx(100 * jiwer.cer(references, hypotheses))


def test_a_recognizers_spaces_in_chinese_count_only_literally(tmp_path):
    files = write(tmp_path / "r", ["你好，世界 OK。"]), write(tmp_path / "h", ["你 好 世介 ok"])
    counts = score_files(*files, characters=True).system.counts
    assert (counts.errors, counts.length) == (1, 6)
    literal = score_files(*files, characters=True, literal=True).system.counts.error_rate
    assert literal == pytest.approx(100 * jiwer.cer("你好，世界 OK。", "你 好 世介 ok"))


def test_wide_characters_take_two_columns_and_accents_none(cli, tmp_path):
    assert plain_table(["word", "n"], [["你好吗", 1], ["e\u0301", 22]]).splitlines() == [
        "  word     n",
        "  你好吗   1",
        "  e\u0301       22",
    ]
    files = "--ref", write(tmp_path / "r", ["你好 a"]), "--hyp", write(tmp_path / "h", ["x a"])
    assert " LAB: 你好 a\n REC: x    a\n" in cli("score", *files, "-t").stdout
