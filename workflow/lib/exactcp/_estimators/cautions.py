"""Levels as users give them, and warnings where the ranked examples are too few for what is asked."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from exactcp._arrays import Floats
from exactcp._checks import RowsWarning, warn
from exactcp._conformal.levels import exact_significance, examples_needed, in_set
from exactcp._estimators.draw import PILOT
from exactcp._estimators.query import Query

Levels = float | ArrayLike
_MANY_GROUPS, _TINY_GROUP, _GROUPS_NAMED = 10, 19, 5


def as_list(given: Any) -> list[Any]:
    """Return one number, or several, as a list."""
    return list(given) if np.ndim(given) == 1 else [given]


def by_level(results: list[Any], confidence_level: Levels) -> Any:
    """Return the result of the one level, or those of several along a last axis."""
    return np.stack(results, axis=-1) if np.ndim(confidence_level) else results[0]


def read_tau(tau: ArrayLike, n_rows: int) -> Floats:
    given = np.asarray(tau)
    if given.dtype.kind not in "fiu" or given.shape not in ((), (n_rows,)):
        raise ValueError(f"tau must hold one number for each of the {n_rows} rows; got {tau!r}.")
    if not ((given >= 0) & (given <= 1)).all():
        raise ValueError("tau must lie between 0 and 1.")
    return np.broadcast_to(given.astype(float), n_rows)


def read_levels(confidence_level: Levels) -> list[float]:
    """Return one level or several as a list."""
    levels = as_list(confidence_level)
    if not levels:
        raise ValueError("confidence_level must hold at least one level.")
    for level in levels:
        exact_significance(level)
    return levels


def checked_levels(query: Query, confidence_level: Levels) -> list[float]:
    """Return the levels as a list, and warn if there are too few examples for the highest."""
    levels = read_levels(confidence_level)
    subject = f"confidence_level={max(levels)}"
    warn_of_too_few(query, examples_needed(max(levels)), subject, query.settings.task.if_too_few)
    warn_of_heavy_rows(query, max(levels), subject, query.settings.task.if_too_few)
    return levels


def warn_of_heavy_rows(query: Query, level: float, subject: str, outcome: str) -> None:
    """Warn where there are enough examples for a level, but a row's own weight keeps its p-values too high."""
    if query.strata.given_weights is None or query.counts.min() < examples_needed(level):
        return
    if not in_set(query.reference.p_values(at_least=0), level).any():
        return
    if query.draw.by_cluster:
        why = "A cluster counts as one example, so more clusters are needed."
    else:
        why = "Such a row lies where there are few examples or none."
    warn(f"Some rows outweigh too many examples for {subject}, so there {outcome}. {why}")


def warn_of_too_few(query: Query, needed: int, subject: str, outcome: str) -> None:
    if query.counts.min() >= needed or not query.needs_examples:
        return
    examples = "example" if needed == 1 else "examples"
    if query.draw.is_sample:
        examples = f"ranked {examples}"
    if query.settings.mondrian:
        examples += " of each class"
    if query.asked.group_names is None:
        found = str(query.counts.min())
    else:
        examples += " in each group"
        found = _short_groups(query, needed)
    message = f"{subject} needs at least {needed} {examples}, but there are {found}, so {outcome}.{_hint(query)}"
    warn(RowsWarning(message, topic=subject))


def _short_groups(query: Query, needed: int) -> str:
    fewest = query.counts.min(axis=1)
    is_short = fewest < needed
    names = query.asked.group_names.iloc[query.firsts[is_short]].tolist()
    named = [f"{count} in {name!r}" for count, name in zip(fewest[is_short], names, strict=True)][:_GROUPS_NAMED]
    # Of all groups, so that the first batch of a long table speaks for the rest.
    n_short = max(int((query.strata.sizes[:-1].min(axis=1) < needed).sum()), len(names))
    if n_short > len(named):
        return f"{', '.join(named)} and too few in {n_short - len(named)} more"
    return ", ".join(named)


def _hint(query: Query) -> str:
    if query.draw.by_cluster and len(query.draw.having(PILOT)):
        return " A cluster counts as one example, and those that teach the measure are not ranked."
    if query.draw.by_cluster:
        return " A cluster counts as one example."
    sizes = query.strata.sizes[:-1].sum(axis=1)
    if len(sizes) >= _MANY_GROUPS and np.median(sizes) < _TINY_GROUP:
        return (
            f" The {len(sizes):,} groups are tiny. If each is one person or object, and the level is to hold for "
            "new ones, they are `clusters`."
        )
    return ""
