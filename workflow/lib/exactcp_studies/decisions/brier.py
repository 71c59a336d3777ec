"""The Brier score of Venn–Abers probabilities beside a calibrated forest, on the efficiency study's class tables."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier

from exactcp import FullConformalClassifier
from exactcp.measures import Auto, Forest
from exactcp_studies.efficiency.data import Split
from exactcp_studies.efficiency.trial import encoded


def brier_scores(split: Split) -> Iterator[tuple[str, float]]:
    """Yield each method's mean, over the test rows, of its squared errors summed over the classes."""
    numbers = encoded(split)
    folds = int(np.clip(np.unique(split.y_train, return_counts=True)[1].min(), 2, 5))
    forest = RandomForestClassifier(random_state=split.seed)
    models: dict[str, tuple[Any, Split]] = {
        "Auto": (FullConformalClassifier(Auto(), random_state=split.seed), split),
        "Forest": (FullConformalClassifier(Forest(), random_state=split.seed), split),
        "sigmoid": (CalibratedClassifierCV(forest, method="sigmoid", cv=folds), numbers),
        "isotonic": (CalibratedClassifierCV(forest, method="isotonic", cv=folds), numbers),
    }
    for name, (model, data) in models.items():
        probabilities = model.fit(data.X_train, data.y_train).predict_proba(data.X_test)
        is_true = data.y_test[:, None] == model.classes_
        # A label that the training rows lack was given the probability 0.
        yield name, float(np.mean(((probabilities - is_true) ** 2).sum(axis=1) + ~is_true.any(axis=1)))


def mean_scores(splits: Iterable[Split]) -> pd.DataFrame:
    """Return each method's mean score for each n and table, and their geometric mean over the tables."""
    rows = [{"n": len(split.y_train), "table": split.table, **dict(brier_scores(split))} for split in splits]
    tables = pd.DataFrame(rows).groupby(["n", "table"], sort=False).mean()
    overall = np.exp(np.log(tables).groupby("n").mean()).assign(table="geometric mean")
    return pd.concat([tables.reset_index(), overall.reset_index()]).sort_values("n", kind="stable")


def for_reading(scores: pd.DataFrame) -> pd.DataFrame:
    shown = {method: scores[method].map("{:.3f}".format) for method in scores.columns.drop(["n", "table"])}
    return pd.DataFrame({"n": scores.n.map("{:,}".format), "Table": scores.table, **shown})
