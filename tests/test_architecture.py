"""Imports run one way, and the heavy libraries stay off the quick paths."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import rescorer

PACKAGE = Path(rescorer.__file__).parent
LAYERS = [
    {"cli", "__main__", "__init__"},
    {"experiments"},
    {"pipeline"},
    {"report", "batch"},
    {"scorers"},
]
"""Each may import those after it, and the rest of the package; the rest imports none of them."""


def depth(name):
    return next((number for number, layer in enumerate(LAYERS) if name in layer), len(LAYERS))


def test_imports_run_one_way():
    upward = [
        f"{path.relative_to(PACKAGE)} imports {node.module}"
        for path in PACKAGE.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.ImportFrom)
        and node.module.startswith("rescorer.")
        and depth(node.module.split(".")[1]) < depth(Path(path.relative_to(PACKAGE).parts[0]).stem)
    ]
    assert upward == []


def test_every_public_name_exists():
    assert all(getattr(rescorer, name).__doc__ for name in rescorer.__all__)


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"numpy", "numba"}),
        (["demo"], {"sklearn", "scipy.signal", "matplotlib", "lark", "pocketsphinx", "hmmlearn"}),
    ],
)
def test_start_up_imports(arguments, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "rescorer", *arguments]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    assert unwanted.isdisjoint(line.split("|")[-1].strip() for line in lines)
