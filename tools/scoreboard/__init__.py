"""Word error on the frozen benchmarks: `python -m tools.scoreboard`."""
