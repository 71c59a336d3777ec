"""What a table's columns hold and how they were read: all that a later table needs, to be read in the same way."""

from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any

# The kinds that a measure can take. A file's columns may also be "yes/no", a number to it, and "time", a duration.
NUMBER, CATEGORY, DATE, DURATION, EMPTY = "number", "category", "date", "duration", "empty"
TEXT = "text"  # a file's column of free text, of which a model keeps no spellings
ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}


@dataclass(frozen=True)
class Column:
    name: str
    kind: str
    gaps: int = 0
    left_out: str | None = None  # why it is no feature: it is an id, free text, the index or empty
    unit: str = ""  # what stands with each number, such as $ or %
    order: str | None = None  # of a date's parts, where the cells could have had another
    asked_for: bool = False  # whether the user named it as a feature
    is_binary: bool = False  # whether it is 0 or 1, which another file may write as false and true
    first_year: int | None = field(default=None, kw_only=True)  # of the hundred that two digits name, if it is unusual
    has_words: bool = field(default=False, kw_only=True)  # that the measure is to use, as text and some categories do
    spellings: dict[str, int] = field(default_factory=dict)  # the number of rows of each category

    @property
    def shown_kind(self) -> str:
        return TEXT if self.has_words else self.kind

    @property
    def description(self) -> str:
        """How the column was read, in a few words."""
        if self.left_out:
            return f"left out as {self.left_out}"
        notes = [self.unit and f"in {self.unit}", self.order and ORDERS[self.order]]
        notes.append(f"{self.gaps:,} gap{'s' * (self.gaps > 1)}" if self.gaps else "")
        return ", ".join(filter(None, [self.shown_kind, *notes]))


@dataclass(frozen=True)
class Schema:
    """It holds no rows, and its `record` is plain values, which JSON and `save` can both store."""

    columns: list[Column]  # the features, and the columns that were left out unasked
    target: str | None
    task: str | None
    labels: list[str]  # sorted
    group: Column | None
    separator: str | None
    decimal: str | None
    cluster: str | None = field(default=None, kw_only=True)  # the column of the id that rows share
    # A time or series that is found among the features needs no record, since it is read and kept as those are.
    time: Column | None = field(default=None, kw_only=True)  # that puts the rows in order
    series: list[str] = field(default_factory=list, kw_only=True)  # the columns that name the series
    target_unit: str = field(default="", kw_only=True)

    @property
    def features(self) -> list[str]:
        return [column.name for column in self.columns if not column.left_out]

    @property
    def dates(self) -> list[str]:
        return [column.name for column in self.columns if column.kind == DATE and not column.left_out]

    def record(self) -> dict[str, Any]:
        return asdict(Schema(**{each.name: getattr(self, each.name) for each in fields(Schema)}))

    @staticmethod
    def from_record(record: dict[str, Any]) -> "Schema":
        single: Any = {name: record[name] and Column(**record[name]) for name in ("group", "time")}
        return replace(Schema(**record), columns=[Column(**each) for each in record["columns"]], **single)
