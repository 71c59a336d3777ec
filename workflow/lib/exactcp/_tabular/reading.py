"""From a file to features and a target."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from numpy.typing import NDArray

from exactcp._frames.dependence import repeating_id
from exactcp._frames.schema import Column, Schema
from exactcp._tabular.categories import count_spellings, read_categories
from exactcp._tabular.columns import ColumnReader
from exactcp._tabular.dependence import id_cells, named_as_ids
from exactcp._tabular.errors import Faults, TableError, listed, quoted
from exactcp._tabular.files import FileOptions, read_table
from exactcp._tabular.header import name_key
from exactcp._tabular.kinds import ID, looks_like_id
from exactcp._tabular.labels import read_labels
from exactcp._tabular.loaded import LoadedTable
from exactcp._tabular.numbers import without_strays
from exactcp._tabular.table import BLANKS, GAPS, Table
from exactcp._tabular.task import TASKS, infer_task
from exactcp._tabular.texts import declared_text, with_words
from exactcp._tabular.timeline import TimeReader, read_timeline, series_cells
from exactcp._tabular.totals import check_training_totals, warn_of_new_totals

# What pandas and R write above their row labels, and what pandas calls that column when it reads it back.
_ROW_LABEL_NAMES = ("", "Unnamed: 0")


def read_examples(
    path: str | PathLike[str],
    target: str | None,
    *,
    task: str | None = None,
    ignore: Sequence[str] = (),
    keep: Sequence[str] = (),
    use: Sequence[str] = (),
    category: Sequence[str] = (),
    text: Sequence[str] = (),
    words: bool = False,
    group: str | None = None,
    cluster: str | bool = False,
    time: str | bool = False,
    series: Sequence[str] = (),
    drop_unlabelled: bool = False,
    **file_options: Any,
) -> LoadedTable:
    """Read a training table. Every column is a feature but for `target`, `ignore` and `keep`, ids and free text.

    The columns in `ignore` must be there, so that a typing error cannot leave one in; those in `keep` belong to a later
    table and need not. Those in `use` are features whatever they look like, and those in `category` are categories.
    For a measure that takes `words`, text is a feature too: the columns in `text`, and those that look like it. The
    first of `keep` that the table has is returned as text.

    Without `task`, the target suggests one. `cluster` names the id that rows share, or is True to look for one.
    So does `time` for the column that puts the rows in order. The `series` of a regression are looked for unless named.
    """
    if task not in (None, *TASKS):
        raise TableError(f"The `task` option must be classification or regression; got {task!r}.")
    options, targets, grouping = FileOptions(**file_options), _some(target), _some(group)
    table = read_table(Path(path), [*targets, *ignore], options)
    target_columns, group_columns = table.require(targets), table.require(grouping)
    if set(target_columns) & set(group_columns):
        raise TableError("The target cannot be the group. The `mondrian` option holds the level within each class.")
    categories, texts = set(table.require(category)), set(table.require(text))
    number_columns = table.require(options.number)
    _check_apart(table, {"number": set(number_columns), "category": categories, "text": texts})
    used = categories.union(texts, table.require(use))
    unwanted = {*target_columns, *table.require(ignore)}
    to_keep = [position for position in map(table.find, keep) if position is not None]
    kept = set(to_keep) - used - unwanted
    left_out = unwanted | kept
    candidates = [position for position in range(len(table.names)) if position not in left_out]
    index = [position for position in candidates if position in table.index and position not in used]
    candidates = [position for position in candidates if position not in index]
    table.require([table.names[i] for i in candidates if table.names[i]])  # Refuses a name that stands twice.
    time_columns, id_columns = table.require(_named(time)), table.require(_named(cluster))
    series_columns = list(dict.fromkeys(table.require(series)))
    if set(target_columns) & {*time_columns, *id_columns, *series_columns}:
        raise TableError("The target cannot be the time, the series or the cluster.")
    taken = {*target_columns, *group_columns, *time_columns}
    id_columns += [position for position in named_as_ids(table) if cluster is True and position not in taken]
    # These are no features, but the user has not asked to ignore them.
    aside = {*kept, *(position for position in index if table.names[position])} if time else set()
    table = table.having({*candidates, *taken, *id_columns, *series_columns, *aside, *to_keep[:1]})
    table = table.with_gaps(options.gap)
    table = without_strays(table, table.columns.keys() & number_columns)
    if drop_unlabelled and targets:
        table = _labelled(table, target_columns[0])

    faults = Faults(table.source)
    reader = ColumnReader(table, options, faults)
    columns = {position: Column(table.names[position], "category", 0, "the index") for position in index}
    for position in candidates:
        with faults.noted():
            if _is_named(table, position):
                name = table.names[position]
                if position in texts:
                    columns[position] = declared_text(name, words)
                elif position in categories:
                    columns[position] = Column(name, "category", asked_for=True)
                else:
                    column = reader.describe(position)
                    column = with_words(table, position, column) if words else column
                    columns[position] = replace(column, left_out=None, asked_for=True) if position in used else column
    if targets and not task:
        with faults.noted():
            task = infer_task(table, target_columns[0])
    y = _read(reader, table, columns, target_columns, task, faults)

    for position, values in reader.values.items():
        if position in columns:
            column = columns[position] = reader.columns[position]
            if column.gaps == len(values):
                columns[position] = replace(column, left_out="empty")
            elif column.kind == "number" and not column.asked_for and looks_like_id(column.name, values):
                columns[position] = replace(column, left_out=ID)
            elif column.kind in ("number", "yes/no"):
                is_binary = pd.Series(values[:1000]).dropna().astype(float).isin((0, 1)).all()
                columns[position] = replace(column, is_binary=bool(is_binary))
    groups = _groups(reader, table, group_columns)
    values = {table.names[position]: values for position, values in reader.values.items()}

    timeline: dict[str, Any] = {}
    times = TimeReader(table, options, reader.decimal)
    if time and task == "regression":
        timeline = read_timeline(times, columns, values, aside, time_columns, series_columns)
    elif time_columns:
        timeline["time"], timeline["times"] = times.read(time_columns[0])
    if time and task == "regression" and all(column.left_out for column in columns.values()):
        if "time" not in timeline:
            raise TableError(
                f"{table.source} has no column left to use as a feature, and no named one of dates or years. Give the "
                "time in the `time` option, or take back a column that looks like an id with the `use` option."
            )
        # A model needs some feature, for the rows that are not forecast.
        position = table.require([timeline["time"].name])[0]
        columns[position], values[table.names[position]] = times.cells(position)

    labels = sorted(set(y.tolist())) if y is not None and task == "classification" else []
    grouped_by = None if group is None else Column(group, "category", spellings=count_spellings(groups))
    ordered = [columns[position] for position in sorted(columns)]
    schema = ordered, target, task, labels, grouped_by, table.separator, reader.decimal
    unit = "" if reader.target is None else reader.columns[reader.target].unit
    examples = LoadedTable(*schema, table.source, values, y, table.row_numbers, groups, target_unit=unit, **timeline)
    ids = {table.names[position]: id_cells(table, position) for position in id_columns}
    examples = replace(
        examples, id_cells=ids, cluster=next(iter(ids)) if isinstance(cluster, str) else repeating_id(ids)
    )
    examples = replace(examples, kept={table.names[position]: table.text(position) for position in to_keep[:1]})
    check_training_totals(table, examples)
    return examples


def read_matching(
    path: str | PathLike[str],
    train: Schema,
    *,
    with_target: bool | None = False,
    to_learn: bool = False,
    keep: Sequence[str] = (),
    ids: Sequence[str] = (),
    with_time: bool = False,
    needs_times: bool = False,
    drop_unlabelled: bool = False,
    **file_options: Any,
) -> LoadedTable:
    """Read the features of `train` from another table, by name and as the same kinds. Other columns are passed over.

    The columns in `keep` are returned as text. If `with_target` is None, the target is read if the table has any. Rows
    `to_learn` need all that the training rows had: the target, and any id and time. The further `ids` are read
    if the table has them, and so are the time and the series `with_time`. Where it `needs_times`, a gap is refused.
    """
    options, targets = FileOptions(**file_options), _some(train.target if with_target or to_learn else None)
    unlabelled = [name for name in options.names if name_key(name) != name_key(train.target or "")]
    table = read_table(Path(path), [*train.features, *targets], options, unlabelled)
    if with_target is None and table.find(str(train.target)) is not None:
        targets = _some(train.target)
    positions = table.require(train.features, " A column of the training table that is no feature can be ignored.")
    if len(set(positions)) < len(positions):
        alike = [name for name, column in zip(train.features, positions, strict=True) if positions.count(column) > 1]
        raise TableError(f"{table.source} has one column for the features {listed(alike)}.")
    target_columns, group_columns, kept = map(table.require, (targets, [train.group.name] if train.group else [], keep))
    id_columns = {name: found for name in (*_some(train.cluster), *ids) if (found := table.find(name)) is not None}
    table.require(_some(train.cluster if to_learn else None))
    time_name = None if train.time is None else train.time.name
    of_timeline = [*_some(time_name), *train.series] if with_time or to_learn else []
    table.require(of_timeline if to_learn else [])
    timeline = {name: found for name in of_timeline if (found := table.find(name)) is not None}
    others = [*target_columns, *group_columns, *kept, *id_columns.values(), *timeline.values()]
    table = table.having({*positions, *others})
    copied = {name: table.text(position) for name, position in zip(keep, kept, strict=True)}
    # An id or the target may be absent, though the training table's options name it.
    named = set(map(table.find, options.number))
    table = without_strays(table.with_gaps(options.gap), [column for column in table.columns if column in named])
    if with_target is None and targets and table.filled(target_columns[0]).null_count == len(table.row_numbers):
        target_columns = []
    if drop_unlabelled and target_columns:
        table = _labelled(table, target_columns[0])

    # A few new rows may not show their decimal mark. Text saved like the training table's has its mark.
    likely = train.decimal if table.separator and table.separator == train.separator else None
    faults = Faults(table.source)
    reader = ColumnReader(table, options, faults, likely)
    columns = dict(zip(positions, (column for column in train.columns if not column.left_out), strict=True))
    for position, column in columns.items():
        if column.is_binary:
            kind = reader.describe(position).kind
            columns[position] = replace(column, kind=kind) if kind in ("number", "yes/no") else column
    y = _read(reader, table, columns, target_columns, train.task, faults, train)
    values = {column.name: reader.values[position] for position, column in columns.items()}
    ordered, groups = [reader.columns[i] for i in positions], _groups(reader, table, group_columns, train.group)
    schema = ordered, train.target, train.task, train.labels, train.group, table.separator, reader.decimal
    examples = LoadedTable(*schema, table.source, values, y, table.row_numbers, groups, copied, table.first_row)
    found_ids = {name: id_cells(table, position) for name, position in id_columns.items()}
    examples = replace(examples, cluster=train.cluster, id_cells=found_ids)
    if train.time is not None and train.time.name in timeline:
        position = timeline.pop(train.time.name)
        time, times = TimeReader(table, options, reader.decimal).read(position, train.time, not needs_times)
        examples = replace(examples, time=time, times=times)
    examples = replace(examples, series=train.series, series_cells=series_cells(table, timeline, train.features))
    if to_learn:
        check_training_totals(table, examples)
    warn_of_new_totals(examples)
    return examples


def _check_apart(table: Table, columns_by_option: dict[str, set[int]]) -> None:
    for (first, ours), (second, theirs) in combinations(columns_by_option.items(), 2):
        if ours & theirs:
            name = quoted(table.names[min(ours & theirs)])
            raise TableError(f"{name} cannot be in both the `{first}` option and the `{second}` option.")


def _some(name: str | None) -> list[str]:
    return [] if name is None else [name]


def _named(choice: str | bool) -> list[str]:
    return [choice] if isinstance(choice, str) else []


def _is_named(table: Table, column: int) -> bool:
    """Pass over unnamed columns that are empty or hold row labels, and refuse any other."""
    if table.names[column] not in _ROW_LABEL_NAMES:
        return True
    cells = table.text(column)
    first_filled = pc.index(pc.not_equal(cells, ""), True).as_py()
    if first_filled < 0:
        return False
    has_decimals = pc.any(pc.match_substring_regex(cells, r"^[-+]?\d*[.,]\d+$")).as_py()
    if column == 0 and not has_decimals and len(cells.unique()) == len(cells):
        warnings.warn(f"{table.source}: the unnamed first column is taken as row labels.", stacklevel=2)
        return False
    raise TableError(f"{table.place(first_filled, column)}: the column has no name. Name it or remove it.")


def _labelled(table: Table, target: int) -> Table:
    """Return the rows that have a target."""
    words = table.filled(target).drop_null()[:1000]
    is_text = not pc.any(pc.match_substring_regex(words, r"^[-+]?[\d.,]+$")).as_py()
    labelled = np.asarray(table.filled(target, BLANKS if is_text else GAPS).is_valid())
    if not labelled.any():
        raise TableError(f"{table.source}, column {quoted(table.names[target])} is empty.")
    if not labelled.all():
        warnings.warn(f"{table.source}: {np.sum(~labelled):,} row(s) with no target are left out.", stacklevel=2)
    return table.where(labelled)


def _read(
    reader: ColumnReader,
    table: Table,
    columns: Mapping[int, Column],
    targets: list[int],
    task: str | None,
    faults: Faults,
    train: Schema | None = None,
) -> NDArray | None:
    """Read the features into `reader`, and return the target. Raise one error for all the columns at fault."""
    wanted = {position: column for position, column in columns.items() if not column.left_out}
    if targets and task == "regression":
        reader.target = targets[0]
        unit = (train and train.target_unit) or reader.describe(targets[0]).unit
        wanted[targets[0]] = Column(table.names[targets[0]], "number", unit=unit)
    reader.read(wanted, is_later=train is not None)
    y = None
    with faults.noted():
        if targets and task == "classification":
            y = read_labels(table, targets[0], None if train is None else train.labels)
        elif targets and (y := reader.values.get(targets[0])) is not None and (gaps := np.isnan(y)).any():
            advice = "Fill it in, remove the row or set the `drop_unlabelled` option."
            raise table.stray(targets[0], gaps, "is not a number", advice)
    faults.check()
    return y


def _groups(reader: ColumnReader, table: Table, columns: list[int], known: Column | None = None) -> NDArray | None:
    """Return each row's group as text. A feature counts by its value, so that 1.0 in one file is 1 in another."""
    if not columns:
        return None
    values = reader.values.get(columns[0])
    spellings = None if known is None else known.spellings
    codes, distinct = pd.factorize(read_categories(table, columns[0], spellings) if values is None else values)
    names = [f"{value:.17g}" if isinstance(value, float) else str(value) for value in distinct]
    return np.array([*names, ""], object)[codes]
