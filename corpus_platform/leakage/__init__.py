"""Keeping evaluation data out of training: benchmarks, held-out sets and search."""
