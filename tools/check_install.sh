#!/usr/bin/env bash
# Install the last commit as a new user would, outside the checkout, and run the demo and the main
# job: from a wheel and from a git URL, with each Python that is named (by default, python3).
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

for python in "${@:-python3}"; do
    for source in wheel git; do
        "$python" -m venv --clear env
        package="git+file://$checkout"
        if [ $source = wheel ]; then
            env/bin/pip wheel --quiet --no-deps --wheel-dir dist "$package"
            package=$(echo dist/*.whl)
        fi
        env/bin/pip install --quiet "$package"
        echo "== $(env/bin/python --version), from $source"
        {
            env/bin/rescore demo | tail -n 2
            env/bin/rescore --lattice "$checkout/lattices/austen-0880.lat" --out out.lat
            env/bin/rescore lattice mbr --lattice out.lat
        } 2>&1 | tee log
        grep -q ' x1=' out.lat && rm out.lat
        if grep -q Compiling log; then
            echo "A loop was not precompiled; run python -m tools.precompile --record" >&2
            exit 1
        fi
    done
done
