"""The paper's claims about real data, and the guarantee itself, checked on this run."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.stats import betabinom

from exactcp._hooks import exact_significance
from exactcp_studies.claims import Claim, Verdict, verdict, weighed
from exactcp_studies.comparison.tables import Summary, efficiency_values, regression_values
from exactcp_studies.formats import format_number
from exactcp_studies.labels import dataset_label, measure_label

_TEST_LEVEL = 0.01
# With fewer test rows, the test would miss a real difference.
_ROWS_NEEDED = 500
_DIGITS_NEEDED = 6
_FLOAT_DIGITS = 15
_NO_MNIST = "No measure of the paper was run on MNIST."


def comparison_claims(summaries: Sequence[Summary]) -> list[Claim]:
    rows = efficiency_values(summaries).query("status == 'run'")
    in_paper = rows.published_cp_fuzziness.notna()
    random_splits = [summary for summary in summaries if summary["random_split"]]
    return [
        _mnist_digits(rows[in_paper]),
        _less_fuzzy_on_mnist(rows[in_paper]),
        _less_fuzzy_elsewhere(rows[~in_paper & rows.fuzziness_welch_p.notna() & (rows.n_test >= _ROWS_NEEDED)]),
        _valid(pd.concat([efficiency_values(random_splits), regression_values(random_splits)])),
    ]


def _mnist_digits(rows: pd.DataFrame) -> Claim:
    claim = Claim(
        "mnist_fuzziness",
        "Full CP on MNIST has the published fuzziness.",
        f"Equal to {_DIGITS_NEEDED} digits or more, for each of the paper's measures that was run.",
        _NO_MNIST,
        Verdict.NOT_RUN,
    )
    if rows.empty:
        return claim
    error = abs(rows.cp_fuzziness / rows.published_cp_fuzziness - 1).to_numpy(float)
    digits = np.floor(-np.log10(np.maximum(error, 10.0**-_FLOAT_DIGITS))).clip(0).astype(int)
    equal = digits >= _DIGITS_NEEDED
    return replace(
        claim,
        ours=", ".join(f"{measure_label(name)}: {n} digits" for name, n in zip(rows.measure, digits, strict=True)),
        verdict=verdict(bool(equal.all())),
        finding=f"On all of MNIST, {equal.sum()} of {len(rows)} measures give the paper's result for full CP "
        f"to {_DIGITS_NEEDED} digits or more.",
    )


def _less_fuzzy_on_mnist(rows: pd.DataFrame) -> Claim:
    claim = Claim(
        "less_fuzzy_mnist",
        "Full CP is less fuzzy than ICP on MNIST.",
        f"One-sided Welch p < {_TEST_LEVEL}, for each of the paper's measures that was run.",
        _NO_MNIST,
        Verdict.NOT_RUN,
    )
    if rows.empty:
        return claim
    tests = (
        f"{measure_label(row.measure)}: p = {format_number(row.fuzziness_welch_p, 2)}" for row in rows.itertuples()
    )
    lower = rows.fuzziness_welch_p < _TEST_LEVEL
    return replace(
        claim,
        ours=", ".join(tests),
        verdict=verdict(bool(lower.all())),
        finding=f"With {lower.sum()} of those {len(rows)} measures, "
        "full CP rules out wrong labels more firmly than ICP does.",
    )


def _less_fuzzy_elsewhere(rows: pd.DataFrame) -> Claim:
    lower, significant = rows.cp_fuzziness < rows.icp_fuzziness, rows.fuzziness_welch_p < _TEST_LEVEL
    refuted = (rows.fuzziness_welch_p > 1 - _TEST_LEVEL).any()
    return Claim(
        "less_fuzzy_elsewhere",
        "Beyond the paper: full CP is less fuzzy than ICP on the other data sets and measures.",
        f"One-sided Welch p < {_TEST_LEVEL} for every data set and measure with {_ROWS_NEEDED} test rows or more. "
        "It is not confirmed if ICP is the less fuzzy at that level in any, and otherwise inconclusive.",
        f"Lower in {lower.sum()} of {len(rows)} pairs, significantly in {significant.sum()}."
        if len(rows)
        else "No other pair has so many test rows.",
        weighed(significant.all(), refuted) if len(rows) else Verdict.NOT_TESTED,
    )


def _valid(rows: pd.DataFrame) -> Claim:
    rows = rows[rows.cp_error.notna()]
    chances = [
        _chance_of_errors(round(row.cp_error * row.n_test), row.n_test, row.n_train, row.confidence_level)
        for row in rows.itertuples()
    ]
    ours = "No data set was split at random."
    if chances:
        worst = rows.iloc[np.argmin(chances)]
        ours = (
            f"The worst of {len(rows)} pairs: {dataset_label(worst.dataset)} with {measure_label(worst.measure)}, "
            f"error {worst.cp_error:.4f} on {worst.n_test:,} rows (p = {format_number(min(chances), 2)})."
        )
    return Claim(
        "valid_on_random_splits",
        "On a random split, full CP errs at a rate of ε or less.",
        f"No error count is too high for chance (beta-binomial test at {_TEST_LEVEL}, Bonferroni-corrected).",
        ours,
        verdict(min(chances) * len(chances) >= _TEST_LEVEL if chances else None),
    )


def _chance_of_errors(errors: int, n_test: int, n_train: int, level: float) -> float:
    """The chance of so many errors or more. Rows share a training set, so a binomial is too narrow."""
    rejected_ranks = math.floor(exact_significance(level) * (n_train + 1))
    if rejected_ranks == 0:
        return float(errors == 0)
    return float(betabinom.sf(errors - 1, n_test, rejected_ranks, n_train + 1 - rejected_ranks))
