"""From a bag to a model of full conformal prediction: afresh or by an update, on numbers or on an encoded table."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._conformal.bag import Bag
from exactcp._conformal.models import FittedModel
from exactcp._estimators.settings import Settings
from exactcp._frames.encoding import TableEncoding, Variant
from exactcp._recent import Recent
from exactcp.measures._base import Encoder, Measure, unchanged


class Fit(NamedTuple):
    encoder: Encoder
    bag: Bag
    model: Any


def to_points(measure: Measure, bag: Bag) -> tuple[Encoder, Bag]:
    """Fit the measure's encoder on the bag's rows, and return it with the bag encoded."""
    measure._check_size(len(bag.y), 1)
    encoder = measure._encoder(bag.X)
    bag = bag._replace(X=encoder(bag.X))
    measure._check_size(len(bag.y), int(np.prod(bag.X.shape[1:])))
    return encoder, bag


def fit_full(settings: Settings, bag: Bag, n_jobs: int, previous: Fit | None = None, kept: Any = None) -> Fit:
    """Return the fit of a bag. If there is a `previous` one, the bag starts with its examples at `kept`."""
    if settings.encode:
        model = EncodedTable(settings, bag, n_jobs, None if previous is None else previous.model.own, kept)
        return Fit(unchanged, bag, model)
    return _fit_points(settings, bag, n_jobs, previous, kept, same_rows=True)


def _fit_points(settings: Settings, bag: Bag, n_jobs: int, previous: Fit | None, kept: Any, same_rows: bool) -> Fit:
    measure = settings.measure
    encoder, bag = to_points(measure, bag)
    model = None
    if previous is not None:
        # A new scale, or a transformer that learns from the rows, moves every point, which no update can follow.
        are_in_place = (same_rows and encoder is unchanged) or np.array_equal(bag.X[: len(kept)], previous.bag.X[kept])
        if are_in_place:
            model = previous.model.updated(bag, kept, n_jobs)
    if model is None:
        fit = measure._standard if settings.algorithm == "standard" else measure._optimized
        model = fit(bag, n_jobs)
    return Fit(encoder, bag, model)


class EncodedTable(FittedModel):
    """A measure of numbers on a raw table, with one fit for each variant of the encoding that test rows lead to."""

    def __init__(self, settings: Settings, bag: Bag, n_jobs: int, previous: Fit | None, kept: Any) -> None:
        self.settings, self.bag = settings, bag
        self.encoding = TableEncoding(bag.X, bag.categorical, settings.measure._unseen())
        self.own_variant = self.encoding.own_variant
        self.own = self._fit(self.own_variant, n_jobs, previous, kept)
        self.others: Recent[Fit] = Recent()

    def _fit(self, variant: Variant, n_jobs: int, previous: Fit | None = None, kept: Any = None) -> Fit:
        bag = self.bag._replace(X=self.encoding.training_rows(variant), names=None, categorical=None)
        return _fit_points(self.settings, bag, n_jobs, previous, kept, same_rows=False)

    def parts(self, X: Floats, n_jobs: int) -> Iterator[tuple[Ints, Any, Floats]]:
        for variant, rows in self.encoding.variants(X, warn_of_many=True).items():
            is_own = variant == self.own_variant
            fit = self.own if is_own else self.others.get(variant, partial(self._fit, variant, n_jobs))
            yield rows, fit.model, fit.encoder(self.encoding.test_rows(X[rows], variant))


class EncodedAsFitted(NamedTuple):
    """The encoder of an inductive estimator. It learns from the fitting part alone, so it favours no later row."""

    encoding: TableEncoding
    then: Encoder

    @classmethod
    def of(cls, measure: Measure, bag: Bag) -> tuple[Self, Bag]:
        encoding = TableEncoding(bag.X, bag.categorical, "placed")
        encoder, bag = to_points(measure, bag._replace(X=encoding.as_fitted(bag.X), names=None, categorical=None))
        return cls(encoding, encoder), bag

    def __call__(self, X: Floats) -> Floats:
        return self.then(self.encoding.as_fitted(X))
