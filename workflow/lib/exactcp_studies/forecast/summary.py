"""The study's three tables: as numbers, and for reading."""

import pandas as pd

from exactcp.metrics import interval_coverage, interval_score
from exactcp_studies.forecast.catalogue import CASES, LEVEL, SETS, SINGLES
from exactcp_studies.formats import BLANK, format_number, format_seconds

SETS_NOTE = (
    "The loss is the weighted quantile loss over the nine deciles, and MASE is that of the median. The published "
    "values are for whole sets, so a set that was run in part has no ratio. Our time is that to fit and predict, on "
    "one thread."
)
SINGLES_NOTE = f"Means over the origins and steps, at level {LEVEL}. A lower interval score is better."
CASES_NOTE = (
    f"Means over the draws, at level {LEVEL}. A draw's width and relative error are medians over its rows. The ideal "
    "width is that of someone who knows the signal."
)


def by_set(scores: pd.DataFrame, steps: pd.DataFrame, published: pd.DataFrame) -> pd.DataFrame:
    sources = pd.DataFrame(SETS.values()).rename(columns={"series": "all_series"}).assign(set=list(SETS))
    shares = steps.sort_values("step").groupby("set").coverage
    coverage = shares.agg(coverage="mean", first_coverage="first", last_coverage="last", horizon="size")
    sets = scores.merge(sources).merge(published).join(coverage, on="set")
    is_whole = sets.series == sets.all_series
    return sets.assign(
        label=[SETS[name].label for name in sets.set],
        is_whole=is_whole,
        ratio=(sets.loss / sets.chronos_bolt_base_wql).where(is_whole),
        mase_ratio=(sets.mase / sets.chronos_bolt_base_mase).where(is_whole),
        naive_ratio=(sets.naive_mase / sets.seasonal_naive_mase).where(is_whole),
    )


def by_origin(ours: pd.DataFrame, ets: pd.DataFrame) -> pd.DataFrame:
    """Score both sides' answers, which have a row for each series, origin and step."""
    forms = ets.groupby(["series", "origin"]).form.first()
    return _scored(ours).join(_scored(ets).join(forms).add_prefix("ets_")).reset_index()


def _scored(answers: pd.DataFrame) -> pd.DataFrame:
    intervals = answers[["lower", "upper"]].to_numpy()
    rows = answers.assign(
        score=interval_score(answers.y, intervals, LEVEL, average=False),
        coverage=interval_coverage(answers.y, intervals, average=False),
    )
    return rows.groupby(["series", "origin"], sort=False)[["score", "coverage"]].mean()


def by_single(origins: pd.DataFrame) -> pd.DataFrame:
    groups = origins.groupby("series", sort=False)
    means = groups[["score", "ets_score", "coverage", "ets_coverage"]].mean()
    return means.assign(
        frequency=[SINGLES[name].frequency for name in means.index],
        horizon=[SINGLES[name].horizon for name in means.index],
        origins=groups.size(),
        ratio=means.score / means.ets_score,
    ).reset_index()


def by_case(draws: pd.DataFrame) -> pd.DataFrame:
    groups = draws.groupby("case", sort=False)
    means = groups[["coverage", "width", "ideal_width", "relative_error"]].mean()
    return means.assign(
        draws=groups.size(), least_coverage=groups.coverage.min(), width_ratio=means.width / means.ideal_width
    ).reset_index()


def sets_for_reading(sets: pd.DataFrame) -> pd.DataFrame:
    shown = {
        "Set": sets.label,
        "Series": sets.series.map("{:,}".format),
        "Horizon": sets.horizon,
        "Our loss": _fixed(sets.loss, 4),
        "Chronos-Bolt's (published)": _fixed(sets.chronos_bolt_base_wql, 4),
        "Ratio": _fixed(sets.ratio, 3),
        "Ratio of MASE": _fixed(sets.mase_ratio, 3),
        "Coverage": _fixed(sets.coverage, 3),
        "At the first step": _fixed(sets.first_coverage, 3),
        "At the last step": _fixed(sets.last_coverage, 3),
        "Our time": sets.cpu_seconds.map(format_seconds),
        "Seasonal naive MASE, ours over theirs": _fixed(sets.naive_ratio, 4),
    }
    return pd.DataFrame(shown)


def singles_for_reading(singles: pd.DataFrame) -> pd.DataFrame:
    shown = {
        "Series": singles.series,
        "Frequency": singles.frequency,
        "Horizon": singles.horizon,
        "Origins": singles.origins,
        "Our interval score": singles.score.map(format_number),
        "ETS's": singles.ets_score.map(format_number),
        "Ratio": _fixed(singles.ratio, 2),
        "Our coverage": _fixed(singles.coverage, 3),
        "ETS's coverage": _fixed(singles.ets_coverage, 3),
    }
    return pd.DataFrame(shown)


def cases_for_reading(cases: pd.DataFrame) -> pd.DataFrame:
    shown = {
        "Case": cases.case,
        "What is asked": cases.case.map(CASES),
        "Draws": cases.draws,
        "Coverage": _fixed(cases.coverage, 3),
        "In the worst draw": _fixed(cases.least_coverage, 3),
        "Width": cases.width.map(format_number),
        "Over the ideal width": _fixed(cases.width_ratio, 2),
        "Relative error": _fixed(cases.relative_error, 3),
    }
    return pd.DataFrame(shown)


def _fixed(values: pd.Series, decimals: int) -> list[str]:
    return [BLANK if pd.isna(value) else f"{value:.{decimals}f}" for value in values]
