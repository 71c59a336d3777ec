"""What the study of repeats, time and shift claims."""

from collections.abc import Callable

import pandas as pd
from scipy.stats import gmean

from exactcp_studies.claims import Claim, verdict
from exactcp_studies.dependence.catalogue import ELEC2, ELEC2_PUBLISHED, LEVEL
from exactcp_studies.dependence.summary import recommended

# With less, chance alone would decide.
FEWEST_TRIALS, FEWEST_AIRFOIL_TRIALS, FEWEST_STEPS, ELEC2_STEPS = 20, 1000, 200, 3344


def claims(published: pd.DataFrame, series: pd.DataFrame, repeats: pd.DataFrame) -> list[Claim]:
    series, repeats = recommended(series), recommended(repeats)
    elec2 = series[(series.table == ELEC2) & (series.rows == ELEC2_STEPS)]
    series, repeats = series[series.rows >= FEWEST_STEPS], repeats[repeats.trials >= FEWEST_TRIALS]
    repeated = published[published.published_coverage.notna()]
    estimated = published[published.method.str.endswith("shift_weights") & (published.trials >= FEWEST_TRIALS)]
    as_published = "Each coverage is within 0.005 of the published one, and each width within 3%."
    within_chance = f"is not more than three standard errors below {LEVEL:g}."
    narrowest = min(each.width for each in ELEC2_PUBLISHED.values() if each.width)
    return [
        _claim(
            "airfoil_reproduced",
            "Weighted split CP on the airfoil table gives the results that Tibshirani et al. published.",
            as_published,
            repeated[(repeated.table == "airfoil") & (repeated.trials >= FEWEST_AIRFOIL_TRIALS)],
            _agrees,
        ),
        _claim(
            "elec2_reproduced",
            "Full CP with least squares on ELEC2 gives the results that Barber et al. published.",
            as_published,
            repeated[repeated.table.isin(elec2.table)],
            _agrees,
        ),
        _claim(
            "shift_weights_cover",
            "Under the airfoil study's shift, the default regressor with estimated weights keeps the level.",
            f"Its mean coverage {within_chance}",
            estimated,
            _covers,
        ),
        _claim(
            "adaptive_covers",
            "AdaptiveConformal keeps the level on real series.",
            f"On each series of at least {FEWEST_STEPS} steps, its coverage is within 0.01 of {LEVEL:g}.",
            series,
            lambda rows: ((rows.coverage - LEVEL).abs().round(9) <= 0.01, _range("Coverage", rows.coverage)),
        ),
        _claim(
            "adaptive_beats_peers",
            "Its interval score is lower than that of MAPIE's ACI and EnbPI, at their best model and settings.",
            "The ratio is below 1 on each series.",
            series,
            lambda rows: (rows.ratio < 1, _ratios(rows)),
        ),
        _claim(
            "adaptive_narrower_on_elec2",
            "On ELEC2 its intervals are narrower than any that Barber et al. published.",
            f"Their mean width is below {narrowest}.",
            elec2,
            lambda rows: (rows.width < narrowest, f"The mean width is {rows.width.item():.3f}."),
        ),
        _claim(
            "clusters_cover",
            "Rows of new clusters get the level, and so do fresh rows where each training row stands twice.",
            f"On each table, the mean coverage {within_chance}",
            repeats,
            _covers,
        ),
        _claim(
            "clusters_no_wider",
            "Those intervals are no wider than MAPIE's grouped CV+ at its best model, which has a weaker guarantee.",
            "The ratio is at most 1 on each table.",
            repeats,
            lambda rows: (rows.ratio <= 1, _ratios(rows)),
        ),
    ]


def step_claim(steps: pd.DataFrame) -> Claim:
    return _claim(
        "steps_are_cheap",
        "With the default measure, a step of a stream costs at most three predictions.",
        "The ratio of the mean times is at most 3 for each task, size and stream.",
        steps.assign(table=steps.task + " at n = " + steps.n.astype(str))[steps.steps >= FEWEST_TRIALS],
        lambda rows: (rows.ratio <= 3, _range("The ratio", rows.ratio)),
    )


def _claim(
    name: str, claim: str, criterion: str, rows: pd.DataFrame, judge: Callable[[pd.DataFrame], tuple[pd.Series, str]]
) -> Claim:
    if rows.empty:
        return Claim(name, claim, criterion, "This run has too few trials or steps.", verdict(None))
    holds, ours = judge(rows)
    failing = (
        "" if holds.all() or rows.table.nunique() == 1 else f" It fails on {', '.join(rows.table[~holds].unique())}."
    )
    return Claim(name, claim, criterion, ours + failing, verdict(bool(holds.all())))


def _agrees(rows: pd.DataFrame) -> tuple[pd.Series, str]:
    points, shares = (rows.coverage - rows.published_coverage).abs(), (rows.width / rows.published_width - 1).abs()
    said = f"Coverage differs by at most {points.max():.4f}, and width by at most {shares.max():.1%}."
    return (points <= 0.005) & ~(shares > 0.03), said


def _covers(rows: pd.DataFrame) -> tuple[pd.Series, str]:
    said = f"{_range('Coverage', rows.coverage)} The standard error is at most {rows.error.max():.3f}."
    return rows.coverage >= LEVEL - 3 * rows.error, said


def _range(what: str, values: pd.Series) -> str:
    return f"{what} is {' to '.join(dict.fromkeys(f'{end:.3f}' for end in (values.min(), values.max())))}."


def _ratios(rows: pd.DataFrame) -> str:
    return f"{_range('The ratio', rows.ratio)} Its geometric mean over {len(rows)} tables is {gmean(rows.ratio):.3f}."
