"""The fuzziness of full k-NN conformal prediction against k."""

import pandas as pd
from matplotlib.figure import Figure

from exactcp_studies.sensitivity.plots.panels import label, panels


def plot_fuzziness(curves: pd.DataFrame) -> Figure:
    """A panel for each data set, with a band of one standard error."""
    datasets = list(curves["dataset"].unique())
    figure, axes = panels(datasets, columns=3, height=1.9, share=False)
    for ax, dataset in zip(axes, datasets, strict=True):
        curve = curves[curves["dataset"] == dataset]
        mean, error = curve["fuzziness"], curve["standard_error"]
        ax.fill_between(curve["k"], mean - error, mean + error, alpha=0.2, linewidth=0)
        ax.plot(curve["k"], mean, marker="o", markersize=2)
    return label(figure, "k", "Fuzziness (lower is better)", graph_legend=False)
