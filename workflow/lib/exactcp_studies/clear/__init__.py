"""Interval widths on the benchmark of CLEAR, beside its published results."""
