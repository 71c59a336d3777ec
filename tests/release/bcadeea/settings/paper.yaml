# The authors' settings. This takes days on one machine; docs/conda-and-clusters.md shows how to spread it.
downloads:
  required: true

datasets:
  mnist_shuffled: {measures: [nn, simplified_knn, knn, kde, lssvm]}

comparison:
  # On MNIST, about what the authors' 48 hours allow the forest.
  refit_budget: 5.0e+12
  standard_budget_seconds: 172800
  enough_seconds: 172800

timing:
  repetitions: 5
  alone: true
  # The authors' timeout of 10 hours, and all 100 test points wherever it allows.
  training_budget_seconds: 36000
  prediction_budget_seconds: 36000
  enough_seconds: 36000

parallel:
  budget_seconds: 36000
  large_budget_seconds: 36000
  training_budget_seconds: 36000

sensitivity:
  datasets:
    - articles_1442_5
    - articles_1442_80
    - authorship
    - cardiotocography
    - cell_cycle_237
    - diabetes
    - ecoli
    - elegans
    - horse
    - iris
    - mfeat_factors
    - mfeat_karhunen
    - semeion
    - wine
    - yeast_galactose
  repeats: 5
  conformal_test_rows: 10000
