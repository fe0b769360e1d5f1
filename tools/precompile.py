"""Fill the package's folder of machine code, for the argument types in `signatures.txt`.

`--record` writes that list anew, from the calls that the tests of the commands make.
"""

import importlib
import os
import shutil
import sys
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

lazy import pytest

from rescorer.core import jit

SIGNATURES = Path(__file__).with_name("signatures.txt")
_TESTS = "tests/test_docs.py", "tests/cli", "tests/pipeline", "tests/report/test_causes.py"
_MOST_WORKERS = 4


def precompile() -> None:
    by_module = defaultdict(list)
    for line in SIGNATURES.read_text().splitlines():
        by_module[line.partition(":")[0]].append(line.split(maxsplit=1))
    jit.PRECOMPILED.mkdir(exist_ok=True)
    with ProcessPoolExecutor(min(os.process_cpu_count() or 1, _MOST_WORKERS)) as pool:
        wanted = set().union(*pool.map(_compiled, by_module, by_module.values()))
    for stale in set(jit.PRECOMPILED.iterdir()) - wanted:
        stale.unlink()


def record() -> None:
    """The tests run on one core, so that no call is made in a worker. Callers inline bare loops."""
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    if status := pytest.main(["-q", "-k", "not an4", *_TESTS]):
        sys.exit(status)
    inlined = {
        callee
        for loop in jit.LOOPS.values()
        for callee in jit.callees(loop.py_func)
        if callee.targetoptions.get("forceinline")
    }
    lines = (
        f"{name} {jit.signature_text(types)}\n"
        for name, loop in jit.LOOPS.items()
        for types in loop.signatures
        if name.startswith("rescorer.") and loop not in inlined and "Literal" not in repr(types)
    )
    SIGNATURES.write_text("".join(sorted(lines)))


def _compiled(module: str, loops: list[list[str]]) -> set[Path]:
    importlib.import_module(module)
    found = [jit.cached_file(name, signature) for name, signature in loops]
    for path in found:
        if path.parent != jit.PRECOMPILED:
            shutil.copyfile(path, jit.PRECOMPILED / path.name)
    return {jit.PRECOMPILED / path.name for path in found}


if __name__ == "__main__":
    record() if "--record" in sys.argv else precompile()
