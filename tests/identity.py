"""The leave-one-out identity, and seeded tables made to break it."""

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier, is_regressor


def own_p_values(model, X, y, groups=None, rows=None):
    """Return for each example the p-value of its own label or target, from a fit on all the others."""
    X, p = pd.DataFrame(X), []
    for i in range(len(y)) if rows is None else rows:
        # Each fit meets the others in another order.
        others = np.random.default_rng(i).permutation(np.delete(np.arange(len(y)), i))
        theirs, own = (None, None) if groups is None else (groups[others], groups[[i]])
        if is_classifier(model):
            fitted = clone(model).partial_fit(X.iloc[others], y[others], np.unique(y), theirs)
            p.append(fitted.predict_p(X.iloc[[i]], groups=own)[0, fitted.classes_ == y[i]].item())
        else:
            fitted = clone(model).fit(X.iloc[others], y[others], theirs)
            p.append(fitted.predict_p(X.iloc[[i]], y[[i]] if is_regressor(model) else None, own).item())
    return np.array(p)


def assert_identity(model, X, y, groups=None):
    """Every fit ranks the same N scores, so N·p_i = #{j : p_j ≤ p_i} within each class or group."""
    p = own_p_values(model, X, y, groups)
    cells = pd.DataFrame({"label": y if getattr(model, "mondrian", False) else 0, "group": groups, "p": p})
    for _, cell in cells.groupby(["label", "group"], dropna=False).p:
        np.testing.assert_allclose(len(cell) * cell, cell.rank(method="max"), rtol=1e-12)
    return p


def outcomes(rng, signal, task):
    """Return labels or targets that follow a signal, with ties among them."""
    noisy = pd.Series(signal).rank(pct=True).fillna(0.5).to_numpy() + 0.25 * rng.normal(size=len(signal))
    return np.digitize(noisy, [0.35, 0.7]) if task == "classification" else np.round(10 * noisy)


NUMBERS = {
    "normal": lambda rng, n: rng.normal(size=(n, 3)),
    "duplicates": lambda rng, n: rng.normal(size=(6, 3))[rng.integers(0, 6, n)],
    "one-hot": lambda rng, n: np.hstack([np.eye(4)[rng.integers(0, 4, n)], np.eye(3)[rng.integers(0, 3, n)]]),
    "large": lambda rng, n: 10.0 * rng.integers(1, 5, size=(n, 2)) * [1, 1000],
}


def raw_table(rng, n):
    """Return a frame with gaps, rare categories, duplicates, an outlier, and constant and empty columns."""
    table = pd.DataFrame(
        {
            "size": np.round(rng.lognormal(size=n), 1) * 1000,
            "count": rng.integers(0, 4, n),
            "gappy": np.where(rng.random(n) < 0.3, np.nan, rng.normal(size=n)),
            "one gap": rng.normal(size=n),
            "colour": rng.choice(np.array(["red", "green", "blue", None]), n, p=[0.5, 0.3, 0.1, 0.1]),
            "shop": pd.Categorical(rng.integers(0, n // 2, n)),
            "member": rng.random(n) < 0.5,
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, n), "D"),
            "constant": 3.0,
            "nearly constant": 0.0,
            "empty": np.nan,
        }
    )
    table = table.iloc[np.where(np.arange(n) < n // 5, n - 1 - np.arange(n) % 2, np.arange(n))].reset_index(drop=True)
    middle = n // 2
    table.loc[middle, "size"], table.loc[middle + 1, "one gap"], table.loc[middle + 2, "nearly constant"] = 1e9, None, 7
    table.loc[middle + 1, "colour"] = "mauve"
    return table


def ranked_p(model, X, y, groups=None, weights=None):
    """Return the p-values of a regressor's definition, in which a row at an atom scores as an example there does."""
    query = model._state.ask(X, groups, weights, 1)
    tally = query.reference.tally(query.model.scores_at(query.points, np.asarray(y, float), 1))
    return query.reference.p_values(tally.at_least)[:, 0]
