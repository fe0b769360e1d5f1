"""Imports run one way, and the heavy libraries stay off the quick paths."""

import subprocess
import sys
from pathlib import Path

import pytest

import rescorer


def test_imports_run_down_and_form_no_cycle():
    lint = [Path(sys.executable).with_name("lint-imports"), "--no-cache"]
    done = subprocess.run(lint, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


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
