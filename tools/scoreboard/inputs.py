"""The `an4-kaldi` benchmark through each of its formats."""

import json
from dataclasses import replace
from pathlib import Path

from tools.scoreboard.tasks import CHANGE, KALDI, Table, before_and_after, error


def format_table(work: Path) -> Table:
    yield "Input", *CHANGE, "Packaged model, untuned"
    for title, task in (
        ("SLF", KALDI),
        ("Archive", replace(KALDI, name="archive", layout="archives/{}.aligned.lat.gz")),
        ("Archive, not aligned", replace(KALDI, name="unaligned", layout="archives/{}.lat.gz")),
        ("10-best lists", replace(KALDI, name="nbest", layout="nbest/{}")),
        (
            "10-best lists, no times",
            replace(KALDI, name="untimed", layout=f"{_untimed(work)}/{{}}"),
        ),
    ):
        yield title, *before_and_after(task.result(work)), error(task.test(work, None))


def _untimed(work: Path) -> Path:
    for path in (KALDI.lattices / "nbest").glob("*/*.json"):
        result = json.loads(path.read_text())
        for alternative in result["alternatives"]:
            alternative.pop("result", None)
        (folder := work / "untimed" / path.parent.name).mkdir(parents=True, exist_ok=True)
        (folder / path.name).write_text(json.dumps(result))
    return work / "untimed"
