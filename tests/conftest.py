import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from rescorer.cli import main

SHARED = Path(__file__).resolve().parents[2] / "shared"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of corpora and frozen lattices beside the checkout."""
    if not SHARED.is_dir():
        pytest.skip("needs the corpora in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def peer():
    """Find another toolkit's program on PATH."""
    return lambda name: shutil.which(name) or pytest.skip(f"needs {name} on PATH")


@pytest.fixture(scope="session")
def cli():
    """Run `rescore` in this process, and return click's result."""
    return lambda *args, **options: CliRunner().invoke(
        main, [str(arg) for arg in args], catch_exceptions=False, **options
    )
