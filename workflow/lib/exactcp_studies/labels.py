"""How measures, variants and data sets are written in figures and tables."""

MEASURE_LABELS = {
    "nn": "NN",
    "simplified_knn": "Simplified k-NN",
    "knn": "k-NN",
    "kde": "KDE",
    "lssvm": "LS-SVM",
    "random_forest": "Random forest",
    "knn_regression": "k-NN regression",
    "ridge_regression": "Ridge regression",
    # These are not the paper's.
    "forest": "Forest (ours)",
    "forest_residual": "Forest regression (ours)",
    "auto": "Auto (ours)",
    "auto_residual": "Auto regression (ours)",
    "model": "Model (ours)",
    "model_residual": "Model regression (ours)",
    "forest_10": "Forest, 10 trees (ours)",
    "forest_residual_10": "Forest regression, 10 trees (ours)",
}
DATASET_LABELS = {"mnist": "MNIST", "mnist_shuffled": "shuffled MNIST"}
VARIANT_LABELS = {"standard": "Standard", "optimized": "Optimized", "icp": "ICP"}


def measure_label(name: str) -> str:
    """Return the label of a measure of the default config, and the config's own name for any other."""
    return MEASURE_LABELS.get(name, name)


def dataset_label(name: str) -> str:
    return DATASET_LABELS.get(name, name)
