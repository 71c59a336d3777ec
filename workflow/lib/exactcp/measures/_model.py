"""The measure that a user's own classifier gives."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np
import sklearn
from sklearn.dummy import DummyClassifier

from exactcp._arrays import Floats, Ints
from exactcp._conformal.bag import Bag
from exactcp._conformal.inductive import InductiveClassification
from exactcp._conformal.models import ClassificationModel, Scorer
from exactcp._conformal.ties import Tolerance
from exactcp._frames.rows import count_rows, own_rows, take_rows
from exactcp.measures._base import ClassificationMeasure
from exactcp.measures._model_keys import row_keys
from exactcp.measures._model_labels import Labelled, check_classes, doubt_about_order
from exactcp.measures._model_refits import ModelMeasure, as_row, joined_with_each

_KEPT_BITS = 40


class Model(ModelMeasure, ClassificationMeasure):
    """How unlikely your own classifier finds an example's label.

    The score is ``−P(label | x)``. A model without `predict_proba` gives its `decision_function` in place of P, and
    one without that gives 1 for the label that it predicts. X reaches the model as it is, so a `Pipeline` may pick a
    frame's columns by name, or read text or sparse rows.

    In full conformal prediction the model is fitted once for each test row and label, on the bag with that example in
    it, and scores all n + 1. Every step of a pipeline, and any tuning inside it, is thus within the guarantee. The bag
    is put in a canonical order, and seeds that are None are set from the conformal estimator's `random_state`.

    Parameters
    ----------
    estimator : classifier or function, default=None
        A scikit-learn classifier is cloned and fitted. A `FrozenEstimator`, any other object that can predict, or a
        function of the rows is used as it is, and must not have learnt from the examples. Its `predict` may give
        probabilities. None is logistic regression on standardised features.
    classes : list, default=None
        For a model that is not scikit-learn's, the label of each of its columns. A single column is the probability of
        the second label. None takes them from its `classes_`, or from the names of its columns. Failing those, y must
        have all of the labels 0, 1, 2 and so on.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from exactcp import FullConformalClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> FullConformalClassifier(Model(GaussianNB())).fit(X[1:], y[1:]).predict_set(X[:1])
    array([[ True, False, False]])
    """

    _kind = "classifier"
    _predicts_classes = True

    def __init__(self, estimator: Any = None, classes: Any = None) -> None:
        self.estimator = estimator
        self.classes = classes

    @property
    def _models(self) -> dict[str, Any]:
        return {"estimator": self.estimator}

    def _default_model(self, name: str, n: int) -> Any:
        scaler = sklearn.preprocessing.StandardScaler()
        return sklearn.pipeline.make_pipeline(scaler, sklearn.linear_model.LogisticRegression())

    def score(self, X: Any, y: Any, x: Any, label: Any) -> float:
        """Return the score of (x, label) from the model that is fitted on the bag (X, y) and on that example."""
        classes, labels = np.unique(np.append(y, label), return_inverse=True)
        bag = Bag(own_rows(X), labels[:-1], len(classes), classes=classes)
        return float(next(_Refitted(self, bag).scores(as_row(x, bag.X), 1))[labels[-1], -1])

    def _check(self) -> None:
        self._check_models()
        if self.classes is None:
            return
        if not self._has_foreign_model:
            raise ValueError("A scikit-learn classifier has its own classes_, so leave out classes.")
        check_classes(self.classes)

    def _advice(self, bag: Bag) -> str | None:
        if not self._has_foreign_model:
            return None
        return doubt_about_order(self._inductive(bag, 1).predictions(bag.X, 1), bag)

    def _tolerance(self, bag: Bag) -> Tolerance:
        return Tolerance(relative=1e-12)

    def _inductive(self, bag: Bag, n_jobs: int) -> Scorer:
        labels = bag.classes[bag.y]
        models = self._fitted(take_rows(bag.X, np.arange(len(labels))), labels, bag)
        if set(known := np.asarray(models["estimator"].classes_).tolist()).isdisjoint(labels.tolist()):
            raise ValueError(f"estimator knows the classes {known}, but y has labels such as {labels.tolist()[0]!r}.")
        return _Fitted(self, models, bag)

    def _optimized(self, bag: Bag, n_jobs: int) -> ClassificationModel:
        if not self._is_frozen:
            return self._standard(bag, n_jobs)
        # No row can change the model, so full CP is split CP in which every example calibrates.
        scorer = self._inductive(bag, n_jobs)
        return InductiveClassification(scorer, bag, scorer.own_scores(bag.X, bag.y, n_jobs), self._tolerance(bag))

    def _standard(self, bag: Bag, n_jobs: int) -> ClassificationModel:
        # So that rows which the model cannot read are refused now, and not at the first prediction.
        self._inductive(bag, n_jobs)
        return _Refitted(self, bag)

    def _fitted_model(self, parameter: str, X: Any, y: np.ndarray, bag: Bag) -> Any:
        if (y == y[0]).all() and not self._is_frozen:
            return DummyClassifier().fit(X, y)
        model = super()._fitted_model(parameter, X, y, bag)
        return Labelled.of(model, self.classes, X, bag.classes) if self._has_foreign_model else model

    def _outputs(self, models: dict[str, Any], X: Any, bag: Bag) -> Floats:
        model = models["estimator"]
        known, unknown = model.classes_, 0.0
        if hasattr(model, "predict_proba"):
            values = np.asarray(model.predict_proba(X))
        elif hasattr(model, "decision_function"):
            values, unknown = np.asarray(model.decision_function(X)), -np.inf
            values = np.column_stack([-values, values]) if values.ndim == 1 else values
        else:
            values = np.reshape(model.predict(X), (-1, 1)) == known
        if values.shape != (count_rows(X), len(known)):
            raise ValueError(f"estimator must give a number for each of its {len(known)} classes; got {values.shape}.")
        if np.isnan(values).any():
            raise ValueError("estimator gave NaN for a class, so examples cannot be ranked.")
        column_of = {label: column for column, label in enumerate(np.asarray(known).tolist())}
        padded = np.column_stack([values.astype(float), np.full(len(values), unknown)])
        return padded[:, [column_of.get(label, -1) for label in bag.classes.tolist()]]


class _Fitted(Scorer):
    def __init__(self, measure: Model, models: dict[str, Any], bag: Bag) -> None:
        self.measure, self.models, self.bag = measure, models, bag
        self.taught = measure._worth_storing(models)
        self.labels = np.asarray(models["estimator"].classes_)

    def scores(self, X: Any, n_jobs: int) -> Floats:
        return -self.measure._outputs(self.models, X, self.bag)


class _Refitted(ClassificationModel):
    tolerance = Tolerance(relative=0.0)

    def __init__(self, measure: Model, bag: Bag) -> None:
        self.measure, self.bag = measure, bag
        self.keys, self.class_keys = row_keys(bag.X), row_keys(bag.classes.astype(str))

    def predictions(self, X: Any, n_jobs: int) -> Iterator[Iterable[Floats]]:
        bag, settings = self.bag, self.bag._replace(X=None, y=None)
        tasks = (
            (joined, bag.classes[labels], self.class_keys[labels], settings)
            for joined in joined_with_each(bag.X, self.keys, X)
            for labels in (np.append(bag.y, label) for label in range(bag.n_classes))
        )
        outputs = self.measure._refits(tasks, count_rows(X) * bag.n_classes, n_jobs)
        while of_row := list(islice(outputs, bag.n_classes)):
            yield of_row

    def scored(self, predictions: Floats, y: Ints) -> Floats:
        """Drop the bits that the order of a sum decides, as in a threaded forest. Ties so made are transitive."""
        fractions, exponents = np.frexp(super().scored(predictions, y))
        return np.ldexp(np.rint(np.ldexp(fractions, _KEPT_BITS)), exponents - _KEPT_BITS)
