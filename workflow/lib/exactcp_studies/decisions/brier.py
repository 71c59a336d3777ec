"""The Brier score of Venn–Abers probabilities beside a calibrated forest, on the efficiency study's class tables."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier

from exactcp import FullConformalClassifier
from exactcp.measures import Auto, Forest
from exactcp_studies.efficiency.catalogue import TABLES, allows
from exactcp_studies.efficiency.data import Split, draw_splits
from exactcp_studies.efficiency.trial import encoded

SPLITS = {100: 3, 1000: 1}  # for each number of training rows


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


if __name__ == "__main__":
    found = pd.DataFrame(
        {"n": n, "table": table, **dict(brier_scores(split))}
        for n, count in SPLITS.items()
        for table, source in TABLES.items()
        if source.task == "classification" and allows(table, n)
        for split in draw_splits(table, n, count, seed=0, n_test=300)
    )
    means = found.groupby(["n", "table"]).mean()
    print(means.round(3).to_string())
    print("Geometric means:", np.exp(np.log(means).groupby("n").mean()).round(3).to_string(), sep="\n")
