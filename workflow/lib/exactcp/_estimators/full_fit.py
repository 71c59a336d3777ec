"""The fitted object of full conformal prediction, which learns and forgets."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from exactcp._arrays import Ints
from exactcp._estimators.copies import Copies, Seen
from exactcp._estimators.draw import PILOT, Draw, for_full, with_clusters
from exactcp._estimators.examples import About, Asked, Examples
from exactcp._estimators.fitted import Fitted
from exactcp._estimators.fitting import Fit, fit_full
from exactcp._estimators.labels import check_some_weight
from exactcp._estimators.query import Detour, Query
from exactcp._estimators.settings import Settings
from exactcp._estimators.source import Lessons
from exactcp._estimators.tipping import Tipping
from exactcp._frames.columns import Columns
from exactcp._frames.schema import CATEGORY


@dataclass(frozen=True, kw_only=True)
class FullFit(Fitted):
    declared: Any = None  # labels that keep a column while no example has them

    @classmethod
    def of(
        cls,
        settings: Settings,
        columns: Columns,
        examples: Examples,
        n_jobs: int,
        declared: Any = None,
        lessons: Lessons | None = None,
        old: Self | None = None,
        kept: Any = None,
        texts: tuple[int, ...] | None = None,
    ) -> Self:
        """Fit on the examples. They may start with those of an `old` fit at `kept`, which is then updated.

        The columns at `texts` are read as text, whatever the rule says of these examples.
        """
        lessons = lessons or Lessons(None if old is None else old.draw)
        columns = columns.with_categories_of(examples.X)
        whole = settings.bag(columns, examples, declared)
        settings.check_comparable(whole)
        check_some_weight(examples.weights)

        whole = with_clusters(whole, examples)
        draw = for_full(settings, whole, examples, lessons.draw, kept)
        if texts is None:
            columns = settings.with_texts(columns, examples, _deciding(draw))
        else:
            columns = replace(columns, texts=texts)
        if columns.texts:
            whole = with_clusters(settings.bag(columns, examples, declared), examples)
        bag = draw.for_measure(whole)

        previous, places = None, None
        # No update can follow a change in what the old rows' cells mean.
        if old is not None and old.columns.means_the_same(columns) and old._has_layout_of(columns):
            places = draw.places_in(old.draw, kept)
            if places is not None:
                previous = Fit(old.encoder, old.bag, old.model)
        fit = fit_full(settings, bag._replace(taught=lessons.taught), n_jobs, previous, places)

        return cls(
            settings=settings,
            columns=columns,
            examples=examples,
            encoder=fit.encoder,
            bag=fit.bag._replace(taught=None),
            draw=draw,
            model=fit.model,
            strata=draw.strata(whole, examples, settings.mondrian),
            seen=None if draw.copies is None else draw.copies.seen(examples.X, examples.y),
            declared=declared,
        )

    @property
    def compared(self) -> Examples:
        return self.examples

    @property
    def parts(self) -> list[Examples]:
        return [self.examples]

    @property
    def taught(self) -> Any:
        return self.model.taught

    @property
    def fixed_measure(self) -> Any:
        # Only a pilot that is apart teaches anything that a full model can store.
        return self.model.taught

    @property
    def candidates(self) -> pd.DataFrame | None:
        return getattr(self.model, "candidates", None)

    @property
    def lessons(self) -> Lessons:
        return Lessons(self.draw, self.taught)

    @property
    def n_examples(self) -> int:
        return len(self.examples.y)

    def read_more(self, X: Any, y: Any, about: About) -> tuple[Columns, Examples]:
        """Return the user's rows as examples to `learn`, and the columns with what those add to them."""
        columns, new = self.settings.more_examples(self.columns, self.in_order(X), y, about)
        # Encoding the new rows alone lets an error name the row as the caller counts it.
        self.encoder(new.X)
        return columns, new

    def learn(self, columns: Columns, new: Examples, n_jobs: int, declared: Any = None) -> Self:
        """Return the fit with these examples after the present ones."""
        examples = self.settings.joined(self.examples, new)
        declared = self.declared if declared is None else declared
        kept = np.arange(self.n_examples)
        fitted = self.of(self.settings, columns, examples, n_jobs, declared, old=self, kept=kept)
        if self.source is None:
            return fitted
        return replace(fitted, source=replace(self.source, of_new_ids=None))

    def forget(self, positions: Ints, n_jobs: int, declared: Any = None) -> Self:
        """Return the fit without these examples."""
        kept = np.delete(np.arange(self.n_examples), positions)
        examples = self.examples.take(kept)
        declared = self.declared if declared is None else declared
        fitted = self.of(self.settings, self.columns, examples, n_jobs, declared, old=self, kept=kept)
        if self.source is None:
            return fitted
        return replace(fitted, source=self.source.keeping(kept, examples, self.columns.names))

    def refitted(self, n_jobs: int, **changes: Any) -> Self:
        """Return a fit on the same examples, in the same roles, but with other arguments of `of`, such as `columns`."""
        arguments = {"settings": self.settings, "columns": self.columns, "declared": self.declared} | changes
        fitted = self.of(examples=self.examples, n_jobs=n_jobs, lessons=Lessons(self.draw), **arguments)
        return replace(fitted, source=self.source)

    def keeping_copies(self, n_jobs: int) -> Self:
        """Return the fit that leaves out no example as a copy, now or after an update."""
        settings = replace(self.settings, copies="keep")
        if self.draw.members is None:
            return replace(self, settings=settings, seen=None)
        return self.refitted(n_jobs, settings=settings)

    def with_columns(self, columns: Columns, n_jobs: int) -> Self:
        if columns is self.columns:
            return self
        if self._has_layout_of(columns):
            return replace(self, columns=columns)
        refitted = self.recent.get(columns.kinds, partial(self.refitted, n_jobs, columns=columns))
        columns = replace(columns, categories=refitted.columns.categories, strings=refitted.columns.strings)
        columns = replace(columns, texts=refitted.columns.texts)
        return replace(self, columns=columns, encoder=refitted.encoder, bag=refitted.bag, model=refitted.model)

    def _has_layout_of(self, columns: Columns) -> bool:
        """A column that was empty changes the bag's columns if it turns out to hold categories, or dates."""
        has_same_categories = np.array_equal(columns.categorical, self.columns.categorical)  # type: ignore[arg-type]
        has_same_derived = (columns.dates, columns.texts) == (self.columns.dates, self.columns.texts)
        return has_same_categories and (has_same_derived or not self.settings.measure._takes_derived)

    def query(self, asked: Asked, n_jobs: int) -> Query:
        query = super().query(asked, n_jobs)
        if self.draw.is_pilot_apart or not (self.columns.strings and self.settings.measure._takes_derived):
            return query
        kinds, deciding = self.columns.kinds, _deciding(self.draw)
        tipping = self.recent.get(("tipping", kinds), lambda: Tipping.of(self.columns, self.examples.X[deciding]))
        detours = []
        for texts, rows in tipping.rows_by_texts(self.columns, asked.rows).items():
            other = self.recent.get(("texts", kinds, texts), partial(self.refitted, n_jobs, texts=texts))
            points = self.settings.seen_rows(replace(self.columns, texts=texts), asked.rows[rows])
            detours.append(Detour(rows, other.model, points))
        return replace(query, detours=detours) if detours else query

    @property
    def copies(self) -> Copies:
        """What the rule for copies says of the examples, whether the draw has asked it or not."""
        if self.draw.copies is not None:
            return self.draw.copies
        outcomes = self.settings.bag(self.columns, self.examples).y
        return Copies.among(self.examples.X, outcomes, self.examples.groups)

    def has_all(self, X: Any, y: Any) -> bool:
        """Tell whether each of the user's rows is an example already."""
        _, rows = self.columns.read(X, self.settings.task.owner)
        outcomes = Seen.of(self.examples.X, self.examples.y).outcomes(rows)
        return all(outcome in outcomes.get(row, ()) for row, outcome in enumerate(y))

    def examples_beside(self, X: Any, names: list[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return the features of the examples and of the user's rows, as frames that are coded alike."""
        columns, rows = self.columns.read(X, self.settings.task.owner)
        kinds = {name: "category" for name, kind in zip(names, columns.kinds, strict=False) if kind == CATEGORY}

        def as_frame(part: Any) -> pd.DataFrame:
            return pd.DataFrame(columns.standard(part), columns=names).astype(kinds)

        return as_frame(self.examples.X), as_frame(rows)


def _deciding(draw: Draw) -> Ints | slice:
    """Return the examples that show which columns are text: a pilot that is apart, or else the whole bag."""
    if draw.is_pilot_apart:
        return draw.having(PILOT)
    return slice(None) if draw.members is None else draw.members
