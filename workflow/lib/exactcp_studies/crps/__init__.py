"""Whole predictive distributions, beside the published CRPS of foundation models."""
