"""Probabilities and the drift monitor, beside their peers (docs/decisions.md)."""
