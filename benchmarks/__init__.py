"""Benchmarks. `python -m benchmarks` runs every module or package here that has a `run(scale) -> Report`."""
