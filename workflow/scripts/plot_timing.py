"""Draw Figures 1, 2, 3 and 5."""

from typing import TYPE_CHECKING

from exactcp_studies.figures import save_figure, use_style
from exactcp_studies.jobs import start_log
from exactcp_studies.storage import read_csv
from exactcp_studies.timing.figures import prediction_figure, training_figure
from exactcp_studies.timing.summary import summarise

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

start_log(snakemake.log[0])
use_style()
summary, output, budget = summarise(read_csv(snakemake.input.cells)), snakemake.output, snakemake.params.budget
forest, forest_residual = snakemake.params.forests
classifiers = ["knn", "lssvm", "kde", "random_forest", *forest]
trained = ["lssvm", "knn", "simplified_knn", "kde", "random_forest", *forest, *forest_residual]
save_figure(prediction_figure(summary, classifiers, budget), output.prediction)
save_figure(training_figure(summary, trained), output.training)
save_figure(prediction_figure(summary, ["knn_regression", *forest_residual], budget), output.regression)
save_figure(prediction_figure(summary, ["simplified_knn", "knn"], budget), output.simplified)
