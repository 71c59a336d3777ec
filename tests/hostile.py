"""Points made to defeat a float32 screen, a bounding box or a projection."""


def _with_wild_row(rng, n, d):
    X = rng.normal(size=(n, d))
    X[7] = 1e12
    return X


def _near_ties(rng, n, d):
    """Distances that differ far below the precision of float32."""
    return rng.integers(0, 3, size=(n, d)) + 1e-9 * rng.normal(size=(n, d))


HOSTILE = {
    "normal": lambda rng, n, d: rng.normal(size=(n, d)),
    "tight clusters far apart": lambda rng, n, d: (
        1e6 * rng.normal(size=(7, d))[rng.integers(0, 7, n)] + 1e-2 * rng.normal(size=(n, d))
    ),
    "huge offset": lambda rng, n, d: rng.normal(size=(n, d)) + 1e9,
    "tiny": lambda rng, n, d: rng.normal(size=(n, d)) * 1e-30,
    "huge": lambda rng, n, d: rng.normal(size=(n, d)) * 1e30,
    "wild row": _with_wild_row,
    "heavy tails": lambda rng, n, d: rng.standard_cauchy(size=(n, d)),
    "every scale": lambda rng, n, d: rng.normal(size=(n, d)) * 10.0 ** rng.integers(-40, 40, size=(n, 1)),
    "duplicates": lambda rng, n, d: rng.normal(size=(9, d))[rng.integers(0, 9, n)],
    "lattice": lambda rng, n, d: rng.integers(0, 3, size=(n, d)).astype(float),
    "near ties": _near_ties,
}
