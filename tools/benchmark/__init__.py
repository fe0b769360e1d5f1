"""Benchmarks against other toolkits. Run `python -m tools.benchmark --help`."""
