# The default run: every experiment at full size, with few repetitions and short budgets.
# Keep your changes in a file of your own and pass it with `--configfile`: its lists replace the ones here,
# and its other keys are merged in. docs/configuration.md describes every key.

# Every split, sample and forest follows from this number.
seed: 0
# results/ and figures/ are made in this folder.
output_dir: .

# A file is looked for under $EXACTCP_DATA, then in the cache, then at its mirrors.
downloads:
  # false: a data set that cannot be had is reported as not run. true: it stops the run.
  required: false
  # Seconds that a mirror may stay silent.
  timeout: 10
  mnist_mirrors:
    - https://storage.googleapis.com/cvdf-datasets/mnist/
    - https://ossci-datasets.s3.amazonaws.com/mnist/

# Data sets for the comparison. Each has one source: `builtin`, or a table of your own (docs/your-data.md):
#   orchids: {file: orchids.csv, target: species, ignore: [id], scaling: standard}
datasets:
  digits: {builtin: digits}
  # The paper's split: the official 60,000 and 10,000 rows, raw pixels.
  mnist: {builtin: mnist}
  # The same 70,000 rows, split at random. The official split is not exchangeable, so its error rates may
  # exceed ε; this one is the check.
  mnist_shuffled: {builtin: mnist, shuffle: true, measures: [nn, knn]}
  diabetes: {builtin: diabetes}

# Full CP against ICP on real data.
comparison:
  # Entries of `datasets` to leave out. All others are run.
  skip: []
  # Entries of `measures`. Each data set gets those that suit its task, unless it lists its own.
  measures: [nn, simplified_knn, knn, kde, lssvm, random_forest, knn_regression, ridge_regression]
  # Error rates, set sizes and widths are taken at this level.
  confidence_level: 0.9
  # The share of the training rows that ICP keeps for calibration.
  calibration_size: 0.5
  # Split each data set's test rows among this many jobs. The p-values stay the same.
  shards: 1
  # A measure that refits for every test row (the forest) runs as many rows as fit in this much work,
  # counted as refits × training rows so that the count is the same on every machine.
  refit_budget: 3.0e+7
  # Seconds spent on timing standard CP, and on each measure whose rows the refit budget cut short.
  time_budget_seconds: 3

# The nonconformity measures, under the names that the experiments below select them by. `type` is the
# measure; the other keys are its parameters (docs/api.md). These are the paper's settings.
measures:
  nn: {type: knn, k: 1}
  simplified_knn: {type: simplified_knn, k: 15}
  knn: {type: knn, k: 15}
  kde: {type: kde, bandwidth: 1.0}
  lssvm: {type: lssvm, rho: 1.0}
  random_forest: {type: bootstrap, n_estimators: 10}
  knn_regression: {type: knn_residual, k: 10}
  ridge_regression: {type: ridge_residual, rho: 1.0}

# Standard CP, optimized CP and ICP on synthetic data: Figures 1, 2, 3 and 5 (docs/timing.md).
timing:
  measures: [nn, simplified_knn, knn, kde, lssvm, random_forest, knn_regression]
  # Training sizes, evenly spaced in the logarithm.
  sizes: [10, 21, 46, 100, 215, 464, 1000, 2154, 4641, 10000, 21544, 46415, 100000]
  features: 30
  test_points: 100
  # Each repetition has its own data and files, so raising this keeps the finished ones.
  repetitions: 2
  # A cell is one measure, variant and size. Its training and its predictions are stopped at these limits.
  # A point that would not fit is estimated from a sample of its refits.
  training_budget_seconds: 60
  prediction_budget_seconds: 5
  # A cell starts no further test point once it has timed this much.
  enough_seconds: 0.2

# Training and prediction together, on one thread against all the cores given to Snakemake.
parallel:
  measures: [nn, simplified_knn, knn, kde, lssvm, random_forest]
  # Split 70/30 into training and test rows.
  examples: 1000
  # These also run, in their optimized form only, on a large data set.
  large_measures: [knn]
  large_examples: 100000
  # The limit on the predictions of one cell. Test rows that do not fit are estimated from those that do.
  budget_seconds: 1.5
  large_budget_seconds: 30
  training_budget_seconds: 60

# B′, the number of bootstrap samples that the optimized forest needs: Figure 4.
bootstrap:
  # B, the number of models that score each example.
  ensemble_sizes: [2, 5, 10, 20, 50, 100]
  # n, the number of examples.
  sizes: [100, 1000, 10000, 100000]
  repetitions: 10
