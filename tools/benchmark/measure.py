"""Timing commands and calls on a set number of cores, and the rows of the table."""

import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from math import isnan
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

SHARED = Path(__file__).resolve().parents[3] / "shared"
NEURAL_LM = "HuggingFaceTB/SmolLM2-135M"
RESCORE = (sys.executable, "-m", "rescorer")
HEADING = (
    "| Job | Time, s | CPU, s | Peak, MB | Peer | Time, s | CPU, s | Peak, MB "
    "| Speed-up | Answers |\n"
    "|---|--:|--:|--:|---|--:|--:|--:|--:|---|"
)

# An installed package has its bytecode. Without it, every start would cost a second more.
_ENVIRONMENT = {
    name: text for name, text in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"
}

# A child's peak memory starts at its parent's, so a small process stands between us and it.
# It also lifts the limit on the stack, since SRILM recurses once for each node of a path.
_LAUNCHER = """
import os, resource, sys, time
report, cores, *command = sys.argv[1:]
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-int(cores):])
resource.setrlimit(resource.RLIMIT_STACK, [resource.getrlimit(resource.RLIMIT_STACK)[1]] * 2)
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
figures = time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024
with open(report, "w") as file:
    print(*figures, file=file)
sys.exit(status != 0)
"""


@dataclass(frozen=True)
class Measurement:
    """`result` is a command's standard output, or what a call returned."""

    seconds: float
    cpu_seconds: float
    peak_mb: float | None
    result: Any


@dataclass(frozen=True)
class Row:
    """One line of the table. A `peer` that is named but has no measurement is not installed."""

    job: str
    ours: Measurement
    peer: str = ""
    theirs: Measurement | None = None
    agree: bool | None = None
    note: str = ""

    def __str__(self) -> str:
        peer = f"{self.peer} is missing" if self.peer and not self.theirs else self.peer
        gain = f"{self.theirs.seconds / self.ours.seconds:.1f}×" if self.theirs else ""
        verdict = {True: "agree", False: "**DISAGREE**", None: ""}[self.agree]
        answers = "; ".join(filter(None, (verdict, self.note)))
        cells = self.job, *_cells(self.ours), peer, *_cells(self.theirs), gain, answers
        return f"| {' | '.join(cells)} |"


#: Takes a folder for its files, which other jobs share. Its docstring's first line is its help.
type Job = Callable[[Path], Iterable[Row]]


def run(*command: object, cores: int = 1, repeats: int = 1) -> Measurement:
    """Time a whole process, and return its fastest run. Repeat ours, so that it is compiled."""
    runs = []
    for _ in range(repeats):
        with tempfile.NamedTemporaryFile("r") as report:
            launch = [sys.executable, "-IS", "-c", _LAUNCHER, report.name, cores, *command]
            done = subprocess.run(
                list(map(str, launch)), capture_output=True, env=_ENVIRONMENT, check=False
            )
            if done.returncode:
                raise RuntimeError(f"{command} failed:\n{done.stderr.decode(errors='replace')}")
            seconds, cpu_seconds, peak_mb = map(float, report.read().split())
        runs.append(Measurement(seconds, cpu_seconds, peak_mb, done.stdout.decode()))
    return min(runs, key=lambda each: each.seconds)


def run_peer(
    program: str, *arguments: object, cores: int = 1, repeats: int = 1
) -> Measurement | None:
    """As `run`, or None if the program is not on PATH."""
    return run(program, *arguments, cores=cores, repeats=repeats) if shutil.which(program) else None


def call(function: Callable[[], Any], cores: int = 1, repeats: int = 1) -> Measurement:
    """Time a call in this process, and return its fastest run. Its memory is not measured."""
    allowed, runs = os.sched_getaffinity(0), []
    os.sched_setaffinity(0, sorted(allowed)[-cores:])
    try:
        with threadpool_limits(cores):
            for _ in range(repeats):
                started, cpu_started = time.perf_counter(), time.process_time()
                result = function()
                times = time.perf_counter() - started, time.process_time() - cpu_started
                runs.append(Measurement(*times, None, result))
    finally:
        os.sched_setaffinity(0, allowed)
    return min(runs, key=lambda each: each.seconds)


def hardware() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cores = len(os.sched_getaffinity(0))
    processor = model[1] if model else platform.machine()
    return f"{processor}, {cores} cores, Python {platform.python_version()}"


def _cells(measurement: Measurement | None) -> tuple[str, str, str]:
    if measurement is None:
        return "", "", ""
    wall, cpu = (
        "" if isnan(s) else f"{s:.{3 if s < 1 else 2}f}"
        for s in (measurement.seconds, measurement.cpu_seconds)
    )
    return wall, cpu, "" if measurement.peak_mb is None else f"{measurement.peak_mb:,.0f}"
