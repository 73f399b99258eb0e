"""Timings and long studies. `python -m benchmarks` runs them and prints their tables."""
