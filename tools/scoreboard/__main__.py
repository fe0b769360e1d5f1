"""Train, tune and rescore with default options, and print word error tables in Markdown."""

import argparse
import tempfile
from pathlib import Path

from tools.benchmark.measure import SHARED
from tools.scoreboard import decisions, generality, inputs, language, systems, whisper

TABLES = {
    "main": systems.main_table,
    "packaged": systems.packaged_table,
    "scorers": systems.scorer_table,
    "word-loop": systems.word_loop_table,
    "decisions": decisions.decision_table,
    "formats": inputs.format_table,
    "language": language.language_table,
    "whisper": whisper.whisper_table,
    "curve": generality.curve_table,
    "conditions": generality.condition_table,
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m tools.scoreboard", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="TABLE", help=", ".join(TABLES))
    parser.add_argument("--work", type=Path, help="keep models here, and reuse those that it holds")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in TABLES]:
        parser.error(f"there is no table {unknown[0]}")
    if not SHARED.is_dir():
        parser.error(f"the corpora and lattices are not in {SHARED}")
    with tempfile.TemporaryDirectory() as temporary:
        work = (arguments.work or Path(temporary)).resolve()
        work.mkdir(parents=True, exist_ok=True)
        for name in arguments.names or TABLES:
            for number, cells in enumerate(TABLES[name](work)):
                print(f"| {' | '.join(cells)} |", flush=True)
                if not number:
                    print("|---" + "|--:" * (len(cells) - 1) + "|")
            print()


if __name__ == "__main__":
    main()
