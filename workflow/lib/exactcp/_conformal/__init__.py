"""Conformal prediction for any measure. Start with `p_values`, which has the one rule for ranking a test row."""
