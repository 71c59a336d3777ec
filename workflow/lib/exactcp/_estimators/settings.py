"""An estimator's parameters as they were when `fit` was called, and how they turn the user's rows into a bag."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from exactcp._arrays import Ints
from exactcp._conformal.bag import Bag
from exactcp._estimators.examples import About, Examples
from exactcp._estimators.label_order import check_in_order, extended_order
from exactcp._estimators.labels import group_numbers, read_groups, read_weights, read_without_gaps
from exactcp._estimators.target_scales import TargetScale, checked_scale
from exactcp._estimators.tasks import Task
from exactcp._frames.columns import Columns, Reads
from exactcp._frames.derived import bag_with_derived, with_derived
from exactcp._frames.rows import count_rows


def how_rows_are_read(measure: Any, encode: bool) -> Reads:
    return "table" if encode else getattr(measure, "_reads", "numbers")


@dataclass(frozen=True)
class Settings:
    task: Task
    measure: Any
    seed: int
    algorithm: str = "optimized"
    mondrian: bool = False
    encode: bool = False
    target_transform: str | None = None
    target_range: Any = None
    copies: str = "auto"

    @cached_property
    def scale(self) -> TargetScale:
        return checked_scale(self.target_transform, self.target_range)

    @property
    def reads(self) -> Reads:
        return how_rows_are_read(self.measure, self.encode)

    def first_examples(self, X: Any, y: Any, about: About) -> tuple[Columns, Examples]:
        columns, rows = Columns.of(X, self.reads, self.task.owner)
        columns = replace(columns, target_is_time=self.task.is_time(y), label_order=self.task.label_order(y))
        return columns, self._examples(rows, y, about)

    def more_examples(self, columns: Columns, X: Any, y: Any, about: About) -> tuple[Columns, Examples]:
        """Return also the columns with what these rows add to them."""
        columns, rows = columns.read(X, self.task.owner)
        self.task.check_kind(y, columns.target_is_time)
        examples = self._examples(rows, y, about)
        if columns.label_order is not None:
            columns = replace(columns, label_order=extended_order(columns.label_order, y))
            check_in_order(examples.y, columns.label_order)
        return columns, examples

    def _examples(self, rows: Any, y: Any, about: About) -> Examples:
        n = count_rows(rows)
        groups, weights, clusters = about
        return Examples(
            rows,
            self.task.read(y, n),
            None if groups is None else group_numbers(read_groups(groups, n)),
            None if weights is None else read_weights(weights, n),
            None if clusters is None else group_numbers(read_without_gaps(clusters, n, "clusters")),
        )

    def joined(self, old: Examples, new: Examples) -> Examples:
        return old.followed_by(new, self.task.joined(old.y, new.y))

    def bag(self, columns: Columns, examples: Examples, declared: Any = None) -> Bag:
        """Return all of the examples as a measure sees them. `declared` holds labels that they may lack."""
        rows = columns.standard(examples.X)
        bag = Bag(rows, examples.y, seed=self.seed, names=columns.names, categorical=columns.categorical)
        if self.measure._takes_derived:
            bag = bag_with_derived(bag, columns)
        return self.task.with_outcomes(bag._replace(label_order=columns.label_order), self.scale, declared)

    def seen_rows(self, columns: Columns, rows: Any) -> Any:
        """Return rows that `columns` has read as they would stand in that bag."""
        rows = columns.standard(rows)
        return with_derived(rows, columns) if self.measure._takes_derived else rows

    def quietly_seen(self, columns: Columns, X: Any) -> Any:
        """Return the same for the user's rows, with no warning. A column that the examples left empty stays so."""
        later, rows = columns.read(X, self.task.owner)
        return self.seen_rows(replace(later, kinds=columns.kinds), rows)

    def with_texts(self, columns: Columns, examples: Examples, deciding: Ints | slice = slice(None)) -> Columns:
        """Return the columns with the texts whose words the measure is given, as the `deciding` examples show them."""
        return columns.with_texts_of(examples.X, deciding) if self.measure._takes_derived else columns

    def check_comparable(self, bag: Bag) -> None:
        """Raise ValueError where the measure cannot rank a test row among these examples."""
        if bag.n_classes == 1 and self.measure._needs_two_classes:
            raise ValueError(
                f"{type(self.measure).__name__} needs two classes or more, but y has one class. "
                "To find rows unlike a single class, use ConformalAnomalyDetector."
            )
