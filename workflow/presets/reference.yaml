# The run that is kept in results/reference/ and figures/reference/. It takes a little over two hours on two cores:
#   snakemake --cores 2 benchmark efficiency clear crps text dependence forecast decisions reference --configfile workflow/presets/reference.yaml
downloads:
  required: true

datasets:
  mnist_shuffled: {measures: [nn, simplified_knn, knn, kde]}

comparison:
  refit_budget: 2.0e+9

timing:
  repetitions: 5
  alone: true

sensitivity:
  # Those of fewer than 1,000 points, less the one that we could not download.
  datasets: [articles_1442_5, articles_1442_80, authorship, diabetes, ecoli, iris, wine, yeast_galactose]
