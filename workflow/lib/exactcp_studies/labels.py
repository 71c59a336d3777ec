"""How measures and variants are written in figures and tables."""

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


def measure_label(name: str) -> str:
    """Return the label of one of the paper's measures, and the config's own name for any other."""
    return MEASURE_LABELS.get(name, name)
