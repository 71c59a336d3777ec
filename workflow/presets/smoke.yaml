# Every rule on small data, offline, in a few minutes: snakemake --cores 2 --configfile workflow/presets/smoke.yaml
output_dir: smoke

comparison:
  skip: [mnist, mnist_shuffled]
  measures: [knn, lssvm, random_forest, forest, knn_regression]
  refit_budget: 1.0e+8
  standard_budget_seconds: 0.5
  enough_seconds: 0.05

timing:
  measures: [simplified_knn, knn, kde, lssvm, random_forest, knn_regression, forest_residual_10]
  sizes: [10, 100, 1000]
  test_points: 10
  repetitions: 1
  prediction_budget_seconds: 0.5
  enough_seconds: 0.03

parallel:
  measures: [knn]
  examples: 100
  large_measures: [knn]
  large_examples: 2000
  budget_seconds: 0.3

bootstrap:
  ensemble_sizes: [2, 10, 50]
  sizes: [100, 1000]

efficiency:
  tables: [credit_data, Sacramento]
  sizes: [{n: 50, splits: 1}]
  test_rows: 40
  large: {tables: [diamonds], sizes: [{n: 1500, splits: 1}], test_rows: 100}

crps: {tables: [WhiteWine], rows: [1000], splits: 1}

text: {cases: [{table: fastfood, n: 60, splits: 1, test_rows: 20}]}

# This needs its table: from $EXACTCP_DATA, the cache or the network.
clear: {tables: [airfoil], splits: 1}

# So does this, and ELEC2 too.
dependence:
  airfoil: {trials: 2, default_trials: 1}
  series: {tables: [elec2], most_steps: 10}
  repeats: {tables: [sleepstudy], splits: 1, test_rows: 5}
  steps: [{n: 40, steps: 2}]

forecast:
  sets: [m3_monthly]
  most_series: 20
  timed_series: 2
  singles: [uk_driver_casualties]
  origins: 1
  cases: [line]
  draws: 1

decisions:
  tables: [hpc_data]
  sizes: [{n: 50, splits: 1}]
  test_rows: 20
  selection: {tables: [Sacramento], sizes: [{n: 50, splits: 1}], test_rows: 40}
  delay: {streams: 1, calm_rows: [50], changed_rows: 40}

drift:
  datasets: [digits]
  learnt_rows: 100
  training_rows: 50
  test_rows: 100

benchmark:
  measures: [knn, random_forest, forest]
  examples: 2000
  test_rows: 50
  forest_examples: 500
  online_examples: 500
  largest_examples: 4000
  sweep_examples: 1000
  update_examples: 500
  file_examples: 2000
  embeddings: {examples: 500, features: 64, classes: 10, test_rows: 50}
  large_k: 50
  many_classes: 20
  auto_examples: [1500]
  large_tables: {tables: [deliveries], sizes: [{n: 300}], test_rows: 20, rounds: 1}
  answers:
    diamonds: {examples: 300, test_rows: 10}
    ames: {examples: 50, test_rows: 2}
    threshold: {test_rows: 2}
    probabilities: {examples: 100, test_rows: 2}
    classes: [5]
  workers: {examples: 300, test_rows: 40}
  default:
    raw: {examples: 50, test_rows: 10}
    many_classes: {examples: 100, classes: 20, test_rows: 10}
    start: {examples: 50, test_rows: 10}
    started: [auto]
  groups: {examples: 500, measures: [knn, forest]}
  rounds: 2
  enough_seconds: 0.02
  most_seconds: 0.1
  long_calls: {rounds: 1}
  forest_rounds: 1
  growth: {examples: [500, 1000], features: [3, 30], classes: [2, 5]}

sensitivity:
  datasets: [iris]
  segments: 3
  deltas: [2, 10]
  layout_ks: [2, 5]
  epochs: 30
  conformal_test_rows: 100
