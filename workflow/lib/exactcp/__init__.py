"""Exact full conformal prediction."""
