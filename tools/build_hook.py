"""Compile the package's loops while it is built, so that its first run starts at once."""

import os
import subprocess
import sys
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class Precompile(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        """Whatever is not compiled here is compiled on first use, so a failure stops nothing."""
        if os.environ.get("RESCORER_NO_PRECOMPILE"):
            return
        if subprocess.call([sys.executable, "-m", "tools.precompile"], cwd=self.root):
            self.app.display_warning("The loops were not compiled, so first runs will be slower.")
