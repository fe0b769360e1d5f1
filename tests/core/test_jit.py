"""What `core.jit` gets from Numba's private interfaces, which a release of Numba may change."""

import importlib
import os
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest
from numba.core.errors import NumbaError

from rescorer.core.jit import LOOPS, bare, signature_text
from tools.precompile import SIGNATURES

SCRIPT = """
import pathlib, resource, sys
import numpy as np
from rescorer.core import jit

jit.__version__, jit.PRECOMPILED = sys.argv[1], pathlib.Path(__file__).with_name("built")
from callee import two
if "full" in sys.argv:
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

@jit.compiled
def doubled(values):
    return two() * values

assert doubled(np.arange(3)).tolist() == [0, 2, 4]
print(doubled.stats.cache_hits.total(), "numba.np.linalg" in sys.modules)
"""
CALLEE = "from rescorer.core import jit\n@jit.bare\ndef two():\n    return 2"
COMPILED, LOADED = ("0 True", True), ("1 False", False)


@pytest.fixture
def run(tmp_path):
    """Give the cache hits and whether the compiler was imported, and whether it was announced."""
    (script := tmp_path / "script.py").write_text(SCRIPT)
    (tmp_path / "callee.py").write_text(CALLEE)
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


def test_a_loop_is_compiled_again_when_its_callee_changes(run, tmp_path):
    assert [run("1"), run("1")] == [COMPILED, LOADED]
    (tmp_path / "callee.py").write_text(CALLEE.replace("2", "1 + 1"))
    assert run("1") == COMPILED


def test_precompiled_code_is_found_without_a_cache(run, tmp_path):
    run("1")
    (tmp_path / "built").mkdir()
    for path in list(tmp_path.glob("cache/*/doubled*.nbc")):
        path.move_into(tmp_path / "built")
    assert run("1") == LOADED


def test_each_listed_signature_names_a_loop_and_its_arguments():
    for name, text in (line.split(maxsplit=1) for line in SIGNATURES.read_text().splitlines()):
        module = importlib.import_module(name.partition(":")[0])
        types = eval(text, vars(numba.types) | vars(module))
        assert (len(types), signature_text(types)) == (
            LOOPS[name].py_func.__code__.co_argcount,
            text,
        )


def test_a_bare_loop_runs_without_reference_counts():
    with pytest.raises((NumbaError, RuntimeError), match="NRT"):
        bare(lambda size: np.empty(size))(1)


def test_a_loop_is_compiled_again_when_a_callee_in_a_named_module_changes(run, tmp_path):
    script = SCRIPT.replace("from callee import two", "import callee")
    (tmp_path / "script.py").write_text(script.replace("two()", "callee.two()"))
    assert run("1") == COMPILED
    (tmp_path / "callee.py").write_text(CALLEE.replace("2", "1 + 1"))
    assert run("1") == COMPILED


def test_a_damaged_file_is_compiled_again(run, tmp_path):
    run("1")
    for path in tmp_path.rglob("*.nbc"):
        path.write_bytes(path.read_bytes()[:100])
    assert [run("1"), run("1")] == [COMPILED, LOADED]
