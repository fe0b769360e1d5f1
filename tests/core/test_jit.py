"""What `core.jit` gets from Numba's private interfaces, which a release of Numba may change."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numba.core.errors import NumbaError

from rescorer.core.jit import bare

SCRIPT = """
import resource, sys
import numpy as np
from rescorer.core import jit

jit.__version__ = sys.argv[1]
if "full" in sys.argv:
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

@jit.compiled
def doubled(values):
    return 2 * values

assert doubled(np.arange(3)).tolist() == [0, 2, 4]
print(doubled.stats.cache_hits.total(), "numba.np.linalg" in sys.modules)
"""
COMPILED, LOADED = ("0 True", True), ("1 False", False)


@pytest.fixture
def run(tmp_path):
    """Give the cache hits and whether the compiler was imported, and whether it was announced."""
    (script := tmp_path / "script.py").write_text(SCRIPT)
    env = os.environ | {
        "NUMBA_CACHE_DIR": str(tmp_path / "cache"),
        "PYTHONPATH": str(Path(__file__).parents[2]),
    }

    def run(*arguments):
        command = [sys.executable, "-B", script, *arguments]
        done = subprocess.run(command, env=env, capture_output=True, text=True, check=True)
        return done.stdout.strip(), "Compiling" in done.stderr

    return run


def test_a_release_compiles_once_and_then_loads_without_the_compiler(run):
    assert [run("1"), run("1"), run("2")] == [COMPILED, LOADED, COMPILED]


def test_a_full_disk_only_leaves_the_cache_empty(run, tmp_path):
    assert run("1", "full") == COMPILED
    assert not list(tmp_path.rglob("*.nbc"))


def test_a_bare_loop_runs_without_reference_counts():
    with pytest.raises((NumbaError, RuntimeError), match="NRT"):
        bare(lambda size: np.empty(size))(1)
