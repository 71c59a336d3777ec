"""Conformal prediction for any measure: p-values, ties, levels, regions, and the standard and inductive algorithms."""
