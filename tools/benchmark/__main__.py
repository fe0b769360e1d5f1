"""Run benchmark jobs side by side with their peers, and print one Markdown table.

Every module of this package that has `JOBS` adds its jobs. Peers are found on PATH.
"""

import argparse
import importlib
import pkgutil
import sys
import tempfile
from pathlib import Path

from tools.benchmark.measure import HEADING, SHARED, Job, hardware


def find_jobs() -> dict[str, Job]:
    jobs: dict[str, Job] = {}
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        if not module.name.startswith("_"):
            jobs |= getattr(importlib.import_module(f"tools.benchmark.{module.name}"), "JOBS", {})
    return jobs


def main() -> int:
    jobs = find_jobs()
    listing = (f"  {name:21}{(job.__doc__ or ' ').splitlines()[0]}" for name, job in jobs.items())
    parser = argparse.ArgumentParser(
        "python -m tools.benchmark",
        description=__doc__,
        epilog="\n".join(["jobs:", *listing]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("names", nargs="*", metavar="JOB", help="the jobs to run (default: all)")
    parser.add_argument("--work", type=Path, help="keep generated inputs here, for the next run")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in jobs]:
        parser.error(f"there is no job {unknown[0]}; choose from {', '.join(jobs)}")
    if not SHARED.is_dir():
        parser.error(f"the corpora and lattices are not in {SHARED}")
    print(f"{hardware()}\n\n{HEADING}", flush=True)
    disagreements = 0
    with tempfile.TemporaryDirectory() as temporary:
        work = (arguments.work or Path(temporary)).resolve()
        work.mkdir(parents=True, exist_ok=True)
        for name in arguments.names or jobs:
            for row in jobs[name](work):
                print(row, flush=True)
                disagreements += row.agree is False
    return int(disagreements > 0)


if __name__ == "__main__":
    sys.exit(main())
