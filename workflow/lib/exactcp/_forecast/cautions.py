"""The warnings of a forecaster, where an interval rests on less than a backtest."""

from exactcp._checks import RowsWarning, warn


def warn_of_short_history(n_tested: int) -> None:
    count = f"only {n_tested:,}" if n_tested else "none"
    message = (
        f"The history is so short, or so constant, that {count} of its rows could be backtested. That is too few for "
        "this level or quantile, so the bounds are infinite, or the ends of the target's range."
    )
    warn(RowsWarning(message, topic="short history"))


def warn_of_far_rows(farthest: str, reach: int, horizon: int | None) -> None:
    why = "That is the horizon" if horizon is not None and reach >= horizon else "The history is too short to test more"
    message = (
        f"Some rows lie up to {farthest}, but the backtests reach only {reach:,}. {why}, so those rows' intervals are "
        "widened by a guess, and may still be too narrow."
    )
    warn(RowsWarning(message, topic="past the backtests"))


def warn_of_constant_series(whose: str) -> None:
    message = (
        f"Some series have only ever had one value, as has the history{whose}. Their intervals are just that value, "
        "since nothing shows how far they may move once they do."
    )
    warn(RowsWarning(message, topic="constant series"))


def warn_of_new_series(n_others: int) -> None:
    message = (
        f"Some rows are of a series that the history lacks. It may be like any of {n_others:,} others, so its "
        "intervals span theirs, and are infinite if those are too few for the level."
    )
    warn(RowsWarning(message, topic="new series"))
