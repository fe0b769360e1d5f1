#!/usr/bin/env bash
# Install the package and its locked development dependencies into .venv, and run the tests.
# Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."

[ -x .venv/bin/python ] || python3 -m venv .venv
.venv/bin/python -m pip install --quiet --constraint requirements.lock --editable ".[dev]"
if command -v npm >/dev/null; then npm ci --silent; fi  # axe-core, for the report's page.
PATH="$PWD/.venv/bin:$PATH" exec pytest "$@"
