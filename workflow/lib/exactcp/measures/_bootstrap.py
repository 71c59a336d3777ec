"""The bootstrap measure: the paper's random forest, or any classifier in its place."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import sklearn
from sklearn.base import clone, is_classifier
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import has_fit_parameter

from exactcp._arrays import Bools, Floats, Ints, rows_as_bytes
from exactcp._checks import check_count
from exactcp._conformal.bag import Bag
from exactcp._conformal.models import ClassificationModel, Scorer
from exactcp._conformal.refits import Refits
from exactcp._conformal.ties import Tolerance
from exactcp._jit.threads import map_threads
from exactcp.measures._base import ClassificationMeasure
from exactcp.measures._samples import draw_sample, draw_samples

# Scores are counts of votes over one divisor, so equal ones are bit for bit alike.
TOLERANCE = Tolerance(relative=0.0)


class Bootstrap(ClassificationMeasure):
    """How few of a bagged ensemble's models vote for an example's label.

    The score is ``−(votes for the label) / B``, from B models that are each fitted on a bootstrap sample of
    the bag. The optimized form shares samples among the examples, so its p-values are valid but, being
    random, not those of the standard form. It still fits models for every test row and label, and
    `partial_fit` and `forget` refit it. The estimator's `random_state` seeds the samples and the models.

    Parameters
    ----------
    estimator : scikit-learn classifier, default=None
        The model to bag. None is a tree of depth 10 that tries √d features a split: a random forest.
    n_estimators : int, default=10
        The number of models B that score each example.

    Examples
    --------
    >>> from exactcp import FullConformalClassifier
    >>> X, y = [[i] for i in range(20)], ["low"] * 10 + ["high"] * 10
    >>> FullConformalClassifier(Bootstrap(), random_state=0).fit(X, y).predict([[2], [17]]).tolist()
    ['low', 'high']
    """

    _tie_remedy = "Raise n_estimators, or use Forest or Model, whose scores are finer than a count of votes."

    def __init__(self, estimator: Any = None, n_estimators: int = 10) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators

    def _check(self) -> None:
        check_count("n_estimators", self.n_estimators)
        if self.estimator is not None and not (
            hasattr(self.estimator, "__sklearn_tags__") and is_classifier(self.estimator)
        ):
            raise ValueError(f"estimator must be a scikit-learn classifier; got {self.estimator!r}.")

    def _tolerance(self, bag: Bag) -> Tolerance:
        return TOLERANCE

    def score(self, X: Any, y: Any, x: Any, label: Any) -> float:
        """Return −(the share of votes for the label), from samples of the examples (X, y) drawn with the seed 0."""
        classes, labels = np.unique(np.append(y, label), return_inverse=True)
        bag = Bag(np.asarray(X, dtype=float), labels[:-1], len(classes), classes=classes)
        return float(self._score(bag, np.asarray(x, dtype=float), labels[-1]))

    def _score(self, bag: Bag, x: Floats, label: int) -> float:
        return self._inductive(bag, 1).scores(x[None], 1)[0, label]

    def _inductive(self, bag: Bag, n_jobs: int) -> Scorer:
        bag, rng = _in_order(bag, _fixed_order(bag)), np.random.default_rng(bag.seed)
        samples = [draw_sample(len(bag.y), rng) for _ in range(self.n_estimators)]
        models = map_threads(lambda s: self._fit_sample(bag, samples[s], s), range(len(samples)), n_jobs)
        return _Ensemble(models, bag.n_classes)

    def _optimized(self, bag: Bag, n_jobs: int) -> "_SharedSamples":
        return _SharedSamples(self, bag, n_jobs)

    def _fit_sample(self, bag: Bag, counts: Ints, number: int, extra: tuple[Floats, int] | None = None) -> Any:
        """Fit the model of a sample that holds each slot `counts` times. The slot after the bag's holds `extra`."""
        rng = np.random.default_rng([bag.seed, number])
        default = sklearn.tree.DecisionTreeClassifier(max_depth=10, max_features="sqrt")
        model = default if self.estimator is None else clone(self.estimator)
        seeds = [name for name in model.get_params() if name.endswith("random_state")]
        model.set_params(**{name: int(rng.integers(2**31)) for name in seeds})
        weighted = has_fit_parameter(model, "sample_weight")
        # Shuffled, so that a model which minds the order treats the test slot like any other.
        slots = rng.permutation(np.flatnonzero(counts) if weighted else np.repeat(np.arange(len(counts)), counts))
        X, y = bag.X.take(slots, axis=0, mode="clip"), bag.y.take(slots, mode="clip")
        if extra is not None:
            X[slots == len(bag.y)], y[slots == len(bag.y)] = extra
        if (y == y[0]).all() and not isinstance(model, FrozenEstimator):
            return DummyClassifier().fit(X, y)
        model = model if self.estimator is None else _OnUsersTerms(model, bag.classes, bag.names)
        return model.fit(X, y, sample_weight=counts[slots].astype(float)) if weighted else model.fit(X, y)


class _OnUsersTerms(NamedTuple):
    """Shows the user's estimator the user's labels and column names, which its settings may refer to."""

    estimator: Any
    classes: np.ndarray
    names: Any

    def _frame(self, X: Floats) -> Any:
        return X if self.names is None else pd.DataFrame(X, columns=self.names, copy=False)

    def fit(self, X: Floats, y: Ints, **weights: Floats) -> Self:
        self.estimator.fit(self._frame(X), self.classes[y], **weights)
        return self

    def predict(self, X: Floats) -> Ints:
        """Return numbered labels. An estimator that was fitted elsewhere may know others, which become -1."""
        return pd.Index(self.classes).get_indexer(np.ravel(self.estimator.predict(self._frame(X))))


def _fixed_order(bag: Bag) -> Ints:
    """Sort the examples, so that a seed gives one result in whatever order they came."""
    order = np.argsort(rows_as_bytes(bag.X), kind="stable")
    return order[np.argsort(bag.y[order], kind="stable")]


def _in_order(bag: Bag, order: Ints) -> Bag:
    return bag._replace(X=bag.X[order], y=bag.y[order])


class _Ensemble(Scorer):
    def __init__(self, models: list[Any], n_classes: int) -> None:
        self.models, self.n_classes = models, n_classes

    def scores(self, X: Floats, n_jobs: int) -> Floats:
        votes = np.zeros((len(X), self.n_classes))
        for labels in map_threads(lambda model: model.predict(X), self.models, n_jobs):
            votes[np.arange(len(X)), labels] += labels >= 0
        return -votes / len(self.models)


class _Sample(NamedTuple):
    number: int
    counts: Ints
    scored: Bools  # the slots for which this is one of the first B samples to lack them


class _SharedSamples(ClassificationModel):
    """One slot for each example and a last one for the test row. Samples that lack the last are fitted only once."""

    tolerance = TOLERANCE

    def __init__(self, measure: Bootstrap, bag: Bag, n_jobs: int) -> None:
        order = _fixed_order(bag)
        self.measure, self.bag, self.slots, self.slot_of = measure, bag, _in_order(bag, order), np.argsort(order)
        misses, samples = np.zeros(len(bag.y) + 1, dtype=np.int64), []
        for number, counts in enumerate(draw_samples(len(misses), measure.n_estimators, bag.seed)):
            scored = (counts == 0) & (misses < measure.n_estimators)
            misses += scored
            if scored.any():
                samples.append(_Sample(number, counts.astype(np.min_scalar_type(counts.max())), scored))
        self.with_test = [sample for sample in samples if sample.counts[-1]]
        without_test = [sample for sample in samples if not sample.counts[-1]]
        fitted = map_threads(self._fit_and_vote, without_test, n_jobs)
        self.votes: Ints = np.sum([votes for _, votes in fitted], axis=0)
        out_of_bag = [model for (model, _), sample in zip(fitted, without_test, strict=True) if sample.scored[-1]]
        self.out_of_bag = _Ensemble(out_of_bag, bag.n_classes)

    def _fit_and_vote(self, sample: _Sample, extra: tuple[Floats, int] | None = None) -> tuple[Any, Bools]:
        """Return the sample's model, and the examples that it scores and whose label it votes for."""
        model = self.measure._fit_sample(self.slots, sample.counts, sample.number, extra)
        scored, votes = sample.scored[:-1], np.zeros(len(self.bag.y), dtype=bool)
        if scored.any():
            votes[scored] = model.predict(self.slots.X[scored]) == self.slots.y[scored]
        return model, votes

    def _refit(self, x: Floats, label: int, position: int) -> Bools:
        return self._fit_and_vote(self.with_test[position], (x, label))[1]

    def refits(self, x: Floats) -> Refits:
        return Refits(partial(self._refit, x), self.bag.n_classes, len(self.with_test))

    def scores(self, X: Floats, n_jobs: int) -> Iterator[Floats]:
        for x, own in zip(X, self.out_of_bag.scores(X, n_jobs), strict=True):
            votes = np.tile(self.votes, (len(own), 1))
            for label, total in enumerate(votes):
                total += np.sum(map_threads(partial(self._refit, x, label), range(len(self.with_test)), n_jobs), 0, int)
            yield np.column_stack([-votes[:, self.slot_of] / self.measure.n_estimators, own])
