"""Numeric kernels: compiled loops and tiled matrix products. Nothing here knows about conformal prediction."""
