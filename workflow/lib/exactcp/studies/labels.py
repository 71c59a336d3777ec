"""How measures, variants and durations are written in figures and tables."""

import math

MEASURE_LABELS = {
    "nn": "NN",
    "simplified_knn": "Simplified k-NN",
    "knn": "k-NN",
    "kde": "KDE",
    "lssvm": "LS-SVM",
    "random_forest": "Random forest",
    "knn_regression": "k-NN regression",
    "ridge_regression": "Ridge regression",
}
VARIANT_LABELS = {"standard": "Standard", "optimized": "Optimized", "icp": "ICP"}
SECONDS_IN = {"years": 31_557_600, "days": 86_400, "h": 3600, "min": 60, "s": 1, "ms": 1e-3, "µs": 1e-6}


def measure_label(name: str) -> str:
    """Return the label of one of the paper's measures, and the config's own name for any other."""
    return MEASURE_LABELS.get(name, name)


def format_duration(seconds: float) -> str:
    """Write a duration to three digits in a unit that suits it. NaN gives an empty string.

    >>> [format_duration(seconds) for seconds in (0.0000421, 0.633, 75, 7092, 293_400, 1.42e8)]
    ['42.1 µs', '633 ms', '75 s', '1.97 h', '81.5 h', '4.5 years']
    """
    if math.isnan(seconds):
        return ""
    # 75 s and 81.5 h read better than 1.25 min and 3.4 days.
    least = {"years": 1.5, "days": 4, "min": 2}
    fitting = (unit for unit, size in SECONDS_IN.items() if seconds >= least.get(unit, 1) * size)
    unit = next(fitting, "µs")
    rounded = float(f"{seconds / SECONDS_IN[unit]:.3g}")
    return f"{rounded:g} {unit}"


def format_timing(seconds: float, status: str) -> str:
    """Write a duration so that an estimate or a time-out cannot be taken for a measurement.

    >>> format_timing(7092, "estimated"), format_timing(float("nan"), "timed_out")
    ('≈ 1.97 h (estimated)', 'timed out')
    """
    if status == "timed_out":
        return "timed out"
    if status == "estimated":
        return f"≈ {format_duration(seconds)} (estimated)"
    return format_duration(seconds)
