"""What the study claims for the forecaster. The tables are those of `summary`."""

import pandas as pd
from scipy.stats import gmean

from exactcp_studies.claims import Claim, verdict
from exactcp_studies.forecast.catalogue import CASES, LEVEL, ORIGINS, SETS, SINGLES, TIMED_SET
from exactcp_studies.formats import format_seconds

STEP_COVERAGE = (0.85, 0.95)
_SET_COVERAGE = (0.87, 0.94)
_MOST_SCORE, _LEAST_SINGLE_COVERAGE = 0.95, 0.86
_LEAST_CASE_COVERAGE, _MOST_WIDTH = 0.85, 1.5
_MOST_ERRORS = {"stores": 0.10, "texas": 0.15}
_UPDATED_CASE, _LEAST_UPDATED_COVERAGE = "fortnights", 0.87


def claims(sets: pd.DataFrame, singles: pd.DataFrame, cases: pd.DataFrame, ets_seconds: pd.Series) -> list[Claim]:
    """`ets_seconds` has the time of automatic ETS for each series in a sample of the timed set."""
    whole = sets[sets.is_whole].set_index("set")
    named_cases = cases.set_index("case")
    return [
        _same_series(whole),
        _matches_chronos(whole),
        _covers_sets(whole),
        _beats_ets(singles[singles.origins == ORIGINS]),
        _faster_than_ets(whole, ets_seconds),
        _serves_cases(named_cases),
        _covers_with_updates(named_cases),
    ]


def _too_few_sets(sets: pd.DataFrame) -> str:
    return f"A verdict needs all {len(SETS)} sets in full, and this run has {len(sets)}."


def _span(values: pd.Series) -> str:
    return f"{values.min():.3f} to {values.max():.3f}"


def _same_series(sets: pd.DataFrame) -> Claim:
    holds, ours = None, _too_few_sets(sets)
    if len(sets) == len(SETS):
        four_digits = sets[["naive_mase", "seasonal_naive_mase"]].map("{:.4g}".format)
        agrees = four_digits.naive_mase == four_digits.seasonal_naive_mase
        gap = (sets.naive_ratio - 1).abs().max()
        holds = agrees.all()
        ours = f"{agrees.sum()} of {len(sets)} sets agree. The largest difference is {gap:.3%}."
    return Claim(
        name="forecast_sets_agree",
        claim="Our copies of M3 and Tourism have the series and test periods on which Chronos-Bolt was scored.",
        criterion="On each set, the seasonal naive forecast has the published MASE to four significant digits.",
        ours=ours,
        verdict=verdict(holds),
    )


def _matches_chronos(sets: pd.DataFrame) -> Claim:
    holds, finding, ours = None, "", _too_few_sets(sets)
    if len(sets) == len(SETS):
        ratio, worst = gmean(sets.ratio), sets.loc[sets.ratio.idxmax()]
        holds = ratio <= 1
        ours = f"{ratio:.3f} times its loss. The worst set is {worst.label}, with {worst.ratio:.3f}."
        finding = (
            f"On {len(sets)} sets of M3 and Tourism, the forecaster's quantile loss was {ratio:.2f} times that "
            "published for Chronos-Bolt-base."
        )
    return Claim(
        name="forecast_matches_chronos",
        claim="With no settings, the forecaster's quantiles are as good as those of Chronos-Bolt-base.",
        criterion="Our weighted quantile loss over the published one is at most 1, as a geometric mean over the sets.",
        ours=ours,
        verdict=verdict(holds),
        finding=finding,
    )


def _covers_sets(sets: pd.DataFrame) -> Claim:
    holds, ours = None, _too_few_sets(sets)
    if len(sets) == len(SETS):
        ends = pd.concat([sets.first_coverage, sets.last_coverage])
        holds = sets.coverage.between(*_SET_COVERAGE).all() and ends.between(*STEP_COVERAGE).all()
        ours = (
            f"{_span(sets.coverage)} over all steps, {_span(sets.first_coverage)} at the first, and "
            f"{_span(sets.last_coverage)} at the last."
        )
    return Claim(
        name="forecast_covers_sets",
        claim=f"On M3 and Tourism, the backtested intervals come near their level of {LEVEL}, both near and far ahead.",
        criterion="Each set's coverage is {} to {}, and {} to {} at its first and its last step.".format(
            *_SET_COVERAGE, *STEP_COVERAGE
        ),
        ours=ours,
        verdict=verdict(holds),
    )


def _beats_ets(singles: pd.DataFrame) -> Claim:
    holds, finding = None, ""
    ours = f"A verdict needs all {len(SINGLES)} series from {ORIGINS} origins, and this run has {len(singles)}."
    if len(singles) == len(SINGLES):
        ratio, coverage, worst = gmean(singles.ratio), singles.coverage.mean(), singles.loc[singles.ratio.idxmax()]
        # ETS has one season and hours have two, which flatters us there.
        without_hours = gmean(singles.ratio[singles.frequency != "hourly"])
        holds = ratio <= _MOST_SCORE and coverage >= _LEAST_SINGLE_COVERAGE
        ours = (
            f"{ratio:.3f} times its score, and {without_hours:.3f} without the hourly series. The worst is "
            f"{worst.series}, with {worst.ratio:.2f}. We cover {coverage:.3f}, and ETS "
            f"{singles.ets_coverage.mean():.3f}."
        )
        finding = f"On {len(singles)} single series, the forecaster's interval score was {ratio:.2f} times ETS's."
    return Claim(
        name="forecast_beats_ets",
        claim="On single series, from hourly to monthly, the forecaster's intervals are better than automatic ETS's.",
        criterion=f"Our interval score over ETS's is at most {_MOST_SCORE}, as a geometric mean over the series, and "
        f"our mean coverage is at least {_LEAST_SINGLE_COVERAGE}.",
        ours=ours,
        verdict=verdict(holds),
        finding=finding,
    )


def _faster_than_ets(sets: pd.DataFrame, ets_seconds: pd.Series) -> Claim:
    timed = SETS[TIMED_SET]
    holds, ours = None, f"A verdict needs our time on all {timed.series:,} series."
    if TIMED_SET in sets.index:
        seconds, theirs = sets.cpu_seconds[TIMED_SET], timed.series * ets_seconds.mean()
        is_estimate = len(ets_seconds) < timed.series
        holds = seconds <= theirs
        ratio = f"≈ {seconds / theirs:.2g} (est.)" if is_estimate else f"{seconds / theirs:.2g}"
        ours = (
            f"The ratio is {ratio}: {format_seconds(seconds)} against {format_seconds(theirs, is_estimate)}. "
            f"ETS was timed on {len(ets_seconds):,} of the series."
        )
    return Claim(
        name="forecast_faster_than_ets",
        claim=f"On M3's {timed.series:,} monthly series, the forecaster is no slower than statsmodels' automatic ETS.",
        criterion="Our CPU time over ETS's is at most 1, on one thread each.",
        ours=ours,
        verdict=verdict(holds),
    )


def _serves_cases(cases: pd.DataFrame) -> Claim:
    cases, needed = cases.drop(_UPDATED_CASE, errors="ignore"), len(CASES) - 1
    holds, ours = None, f"A verdict needs all {needed} cases, and this run has {len(cases)}."
    if len(cases) == needed:
        least, widest, errors = cases.coverage.min(), cases.width_ratio.max(), cases.relative_error
        is_accurate = all(errors[name] <= most for name, most in _MOST_ERRORS.items())
        holds = least >= _LEAST_CASE_COVERAGE and widest <= _MOST_WIDTH and is_accurate
        found_errors = " and ".join(f"{errors[name]:.3f} on {name}" for name in _MOST_ERRORS)
        ours = (
            f"The least coverage is {least:.3f}, on {cases.coverage.idxmin()}. The width is at most {widest:.2f} times "
            f"the ideal one. The error is {found_errors}."
        )
    most_errors = " and ".join(f"{most:.2f} on {name}" for name, most in _MOST_ERRORS.items())
    return Claim(
        name="forecast_needs_no_options",
        claim="With no options, the forecaster serves seasons, trends, many series and a log of sales.",
        criterion=f"Each case covers at least {_LEAST_CASE_COVERAGE}, within {_MOST_WIDTH} times the ideal width where "
        f"that is given. The median relative error is at most {most_errors}.",
        ours=ours,
        verdict=verdict(holds),
    )


def _covers_with_updates(cases: pd.DataFrame) -> Claim:
    holds, ours = None, f"A verdict needs the case {_UPDATED_CASE}."
    if _UPDATED_CASE in cases.index:
        coverage = cases.coverage[_UPDATED_CASE]
        holds = coverage >= _LEAST_UPDATED_COVERAGE
        ours = f"It covers {coverage:.3f}."
    return Claim(
        name="forecast_covers_with_updates",
        claim="A forecaster that is updated every fortnight stays near its level on a random walk.",
        criterion=f"The intervals that it gave before each update cover at least {_LEAST_UPDATED_COVERAGE}.",
        ours=ours,
        verdict=verdict(holds),
    )
