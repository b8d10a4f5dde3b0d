"""Steelyard and its peers, in one run on the same cores. `python -m benchmarks --help` lists the suites."""
