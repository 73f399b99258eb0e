"""Timings and long studies. `python -m benchmarks` runs them and writes docs/performance.md."""
