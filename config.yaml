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
  clear_mirrors:
    - https://raw.githubusercontent.com/Unco3892/clear/4370c0bb80ce5d90e1f6d9825c714f00693e9b08/data/
  pmlb_mirrors:
    - https://github.com/EpistasisLab/pmlb/raw/0820182add20998ed3f88b30efd273107286c695/datasets/
  elec2_mirrors:
    - https://raw.githubusercontent.com/scikit-multiflow/streaming-datasets/f1eb9f068c3450233721c3beac6fb0e880e9e7d7/

# Data sets for the comparison. Each has one source: `builtin`, or a table of your own (docs/your-data.md):
#   orchids: {file: orchids.csv, target: species, ignore: [id], measures: [auto, forest, knn]}
datasets:
  digits: {builtin: digits}
  # The paper's split: the official 60,000 and 10,000 rows, raw pixels.
  mnist: {builtin: mnist}
  # The same 70,000 rows, split at random. The official split is not exchangeable, so its error rates may
  # exceed ε; this one is the check, with the two measures that exceed it most.
  mnist_shuffled: {builtin: mnist, shuffle: true, measures: [nn, kde]}
  diabetes: {builtin: diabetes}

# Full CP against ICP on real data.
comparison:
  # Entries of `datasets` to leave out. All others are run.
  skip: []
  # Entries of `measures`. Each data set gets those that suit its task, unless it lists its own.
  measures: [nn, simplified_knn, knn, kde, lssvm, random_forest, forest, knn_regression, ridge_regression, forest_residual]
  # Error rates, set sizes and widths are taken at this level.
  confidence_level: 0.9
  # The share of the training rows that ICP keeps for calibration.
  calibration_size: 0.5
  # Split each data set's test rows among this many jobs. The p-values stay the same.
  shards: 1
  # A measure that refits for every test row (the paper's forest) runs as many rows as fit in this much work,
  # counted as refits × training rows × features, so that the rows are the same on every machine.
  # One core does about 3e7 a second. A row of MNIST takes 2e10.
  refit_budget: 5.0e+8
  # The limit on timing standard CP with one measure on one data set. Where no whole row fits, the time
  # is estimated from a sample of a row's refits.
  standard_budget_seconds: 20
  # Standard CP starts no further row once it has been timed for this long.
  enough_seconds: 0.5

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
  # Ours, and not the paper's.
  forest: {type: forest}
  forest_residual: {type: forest_residual}
  auto: {type: auto}
  auto_residual: {type: auto_residual}
  # Our forests with as many trees as the paper's forest, in place of 100.
  forest_10: {type: forest, n_estimators: 10}
  forest_residual_10: {type: forest_residual, n_estimators: 10}

# Standard CP, optimized CP and ICP on synthetic data: Figures 1, 2, 3 and 5 (docs/timing.md).
timing:
  measures: [nn, simplified_knn, knn, kde, lssvm, random_forest, forest_10, knn_regression, forest_residual_10]
  # Training sizes, evenly spaced in the logarithm.
  sizes: [10, 21, 46, 100, 215, 464, 1000, 2154, 4641, 10000, 21544, 46415, 100000]
  features: 30
  test_points: 100
  # Each repetition has its own data and files, so raising this keeps the finished ones.
  repetitions: 2
  # A job times one thread. true: nothing runs beside it, which gives steadier times. false: it holds half the cores.
  alone: false
  # A cell is one measure, variant and size. Its training and its predictions are stopped at these limits.
  # A point that would not fit is estimated from a sample of its refits.
  training_budget_seconds: 60
  prediction_budget_seconds: 8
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
  # The limit on the predictions of one cell. Those that would not fit are estimated from a sample of refits.
  budget_seconds: 3
  large_budget_seconds: 30
  training_budget_seconds: 60

# B′, the number of bootstrap samples that the optimized forest needs: Figure 4.
bootstrap:
  # B, the number of models that score each example.
  ensemble_sizes: [2, 5, 10, 20, 50, 100]
  # n, the number of examples.
  sizes: [100, 1000, 10000, 100000]
  repetitions: 10

# Set sizes on real tables (docs/efficiency.md). It needs the extra `peers`, so it runs only when named.
efficiency:
  tables: [credit_data, mlc_churn, attrition, hpc_data, ad_data, cells, digits,
           ames, concrete, Sacramento, deliveries, meats, car_prices, biomass, diabetes]
  sizes:  # n training rows; a table with too few rows sits that size out
    - {n: 100, splits: 20}
    - {n: 1000, splits: 5}
  test_rows: 300  # at most
  # Large raw tables, beside split CP on LightGBM. The keys are as above.
  large:
    tables: &large_tables [wa_churn, HI, nassCDS, storms, TV16, happiness, MplsStops,
                           deliveries, diamonds, CPS1988, hotel_rates, movies, nycflights, gss_wages]
    sizes:
      - {n: 3000, splits: 4}
      - {n: 12000, splits: 2}
      - {n: 40000, splits: 1}
      - {n: 50000, splits: 1}
    test_rows: 3000

# Interval widths beside those that CLEAR published. It runs only when named (docs/efficiency.md).
clear:
  tables: [energy_efficiency, concrete, insurance, airfoil, parkinsons, computer, kin8nm, powerplant, sulfur,
           naval_propulsion, ailerons, miami_housing, elevator, ca_housing]
  splits: 10  # the first of CLEAR's ten

# Whole distributions, beside the published CRPS of foundation models. It runs only when named (docs/efficiency.md).
crps:
  tables: [Bank8FM, CalHousing, CPS88Wages, CPUact, CpuSmall, Diamonds, Digits, GridStability, HealthInsurance,
           House16H, Kin8nm, MiamiHousing, Pol, Protein, Puma8NH, WhiteWine]
  rows: [1000, 5000]  # three quarters of them train; a table with too few rows sits that size out
  splits: 5  # the first of the benchmark's five

# Columns of text, beside TF-IDF features made by hand. It runs only when named (docs/efficiency.md).
text:
  cases:
    - {table: fastfood, n: 250, splits: 10, test_rows: 30}
    - {table: biomass_names, n: 200, splits: 10, test_rows: 40}
    - {table: birds, n: 500, splits: 8, test_rows: 150}
    - {table: loans, n: 3000, splits: 8, test_rows: 1000}
    - {table: movie_titles, n: 3000, splits: 6, test_rows: 1000}
    - {table: fine_foods, n: 3000, splits: 8, test_rows: 1000}

# Repeats, time and shift, beside published results and MAPIE. It runs only when named (docs/dependence.md).
dependence:
  # The default regressor takes part in the first `default_trials`.
  airfoil: {trials: 5000, default_trials: 200}
  series:
    tables: [elec2, usmelec, CO2Hawaii, goog, sunspot.month, elecdemand, treering]
    most_steps: null  # all
  repeats:
    tables: [PSID7682, sleepstudy, Males, ChickWeight, Exam, concrete]
    splits: 40
    test_rows: 30
  # Streams that are timed for `steps` rows, up to `n` examples.
  steps: [{n: 200, steps: 100}, {n: 680, steps: 160}, {n: 1400, steps: 170}, {n: 5000, steps: 200}, {n: 50000, steps: 200}]

# Forecasts beside Chronos-Bolt's published loss and automatic ETS. It runs only when named (docs/forecasts.md).
forecast:
  sets: [m3_monthly, m3_quarterly, m3_yearly, tourism_monthly, tourism_quarterly]
  most_series: null  # of each set; all
  timed_series: 60  # ETS is timed on so many of M3's 1,428 monthly series, and its time for all is an estimate
  singles: [victoria_power, england_power, jfk_temperature, us_births, chicago_riders, blog_views, google_price,
            us_gasoline, mauna_loa_co2, drug_sales, cafe_spending, nottingham_temperature, uk_driver_casualties,
            us_unemployed]
  origins: 6  # the last of each single series' six
  cases: [seasons, hours, line, stores, texas, house_sales, fortnights]
  draws: 3  # of each case

# Selection, probabilities and the drift monitor beside their peers. It runs only when named (docs/decisions.md).
decisions:
  # Tables of the efficiency study that have classes, with `sizes` and `test_rows` as there.
  tables: [credit_data, mlc_churn, attrition, hpc_data, ad_data, cells, digits]
  sizes:
    - {n: 100, splits: 3}
    - {n: 1000, splits: 1}
  test_rows: 300
  # Any tables of that study, with the same keys.
  selection:
    tables: [credit_data, mlc_churn, attrition, hpc_data, ad_data, cells, digits,
             ames, concrete, Sacramento, deliveries, meats, car_prices, biomass, diabetes,
             wa_churn, HI, nassCDS, storms, TV16, happiness, MplsStops,
             diamonds, CPS1988, hotel_rates, movies, nycflights, gss_wages]
    sizes:
      - {n: 100, splits: 10}
      - {n: 1000, splits: 4}
      - {n: 12000, splits: 2}
    test_rows: 1000
  # Simulated streams, whose noise changes after each number of calm rows.
  delay: {streams: 11, calm_rows: [200, 5000], changed_rows: 1000}

# The drift monitor, run from a data set's training rows into its test rows: are they exchangeable?
drift:
  # Entries of `datasets`. Those in comparison.skip are left out.
  datasets: [mnist, mnist_shuffled]
  # An entry of `measures`.
  measure: nn
  # Random samples, in the data set's order: training rows to learn first, then the rows of each part to watch.
  learnt_rows: 1000
  training_rows: 500
  test_rows: 1500

# Speed and memory beside other libraries. It runs only when named (docs/performance.md).
benchmark:
  # With their default settings, not those under `measures`. `knn` must be among them.
  measures: [knn, simplified_knn, kde, lssvm, knn_regression, ridge_regression, random_forest, forest, forest_residual]
  # The synthetic data. All test rows are predicted in one call. MNIST is run if the comparison has it.
  examples: 100000
  features: 30
  test_rows: 1000
  # Other sizes: for the forests; beside online-cp; the largest, for the memory of k-NN and LS-SVM; for the distorted
  # data and the sweeps of features and classes; for adding and forgetting a row; and for the command's file.
  forest_examples: 46415
  online_examples: 5000
  largest_examples: 1000000
  sweep_examples: 20000
  update_examples: 50000
  file_examples: 1000000
  # Shapes that are hard on k-NN: long rows; a large k, among ten times as many examples; and many classes, of k
  # examples each.
  embeddings: {examples: 20000, features: 768, classes: 100, test_rows: 2000}
  large_k: 1000
  many_classes: 1000
  # How a row's time and the peak memory of `Auto` and `AutoResidual` grow.
  auto_examples: [10000, 1000000]
  # The default measures beside LightGBM, from fit to answer, on the large tables of `efficiency`.
  large_tables: {tables: *large_tables, sizes: [{n: 3000}, {n: 12000}], test_rows: 3000, rounds: 2}
  # Their answers once they are fitted: on two tables; on ames at the size from which it has a pilot; and probabilities,
  # with each number of `classes`.
  answers:
    diamonds: {examples: 40000, test_rows: 3000}
    ames: {examples: 2200, test_rows: 400}
    threshold: {test_rows: 200}
    probabilities: {examples: 6000, test_rows: 200}
    classes: [5, 300]
  # New diamonds in Parquet files, on two Dask workers and on one.
  workers: {examples: 40000, test_rows: 1000000}
  # The default measures: on a raw table beside boosting; with many classes against a tenth of them; and from the
  # command's first start, for the measures in `started`.
  default:
    raw: {examples: 2200, test_rows: 400}
    many_classes: {examples: 5000, classes: 1000, test_rows: 200}
    start: {examples: 1300, test_rows: 100}
    started: [auto_residual, auto]
  # Predicting with this many groups, or with weights, against the same without. The slow measures predict fewer rows.
  groups:
    examples: 30000
    count: 6
    measures: [knn, simplified_knn, kde, lssvm, knn_regression, ridge_regression, random_forest, forest, forest_residual,
               auto, auto_residual, model, model_residual]
  # The sides of a ratio take turns for this many rounds. A quick call is repeated for `enough_seconds` in all, and a
  # slow side sits out the remaining rounds once it has had `most_seconds`.
  rounds: 5
  enough_seconds: 0.5
  most_seconds: 6
  # The same for k-NN on MNIST, the command and Dask. The forests have these seconds too, and rounds of their own.
  long_calls: {rounds: 3, most_seconds: 24}
  forest_rounds: 2
  growth:
    # The figure adds a point at `examples`, above.
    examples: [1000, 3000, 10000, 30000]
    features: [3, 10, 30, 100, 300]
    classes: [2, 10, 50]

# How UMAP layouts of k-MST and k-NN graphs, and full k-NN CP, depend on k (docs/sensitivity.md).
sensitivity:
  # Entries of `sources`, below.
  datasets: [iris, wine]
  # `published` repeats the three faults of the original study that change its numbers; `corrected` does not.
  modes: [published, corrected]
  # Each repeat has its own values of k and its own files, so raising this keeps the finished ones.
  repeats: 1
  # A repeat draws one k from each segment of [2, largest_k], and moves it by ± each delta.
  largest_k: 100
  segments: 10
  deltas: [2, 5, 10]
  # These are run as well, and their layouts are drawn.
  layout_ks: [2, 3, 4, 5, 7, 10]
  # In each of a layout's four stages.
  epochs: 500
  # CP against k uses at most this many test rows of each data set in the comparison.
  conformal_test_rows: 2000
  # Each has one of `builtin`, `url` or `file`. For a table of your own, add it here and to `datasets`:
  #   cells: {file: cells.csv, ignore: [id, cell_type]}
  sources:
    iris: {builtin: iris}
    wine: {builtin: wine}
    diabetes: {builtin: diabetes}
    # A download is looked for in $EXACTCP_DATA/manifold/ first. Columns count from 0, and -1 is the last.
    articles_1442_5:
      url: https://raw.githubusercontent.com/jadsoncastro/UnifiedView/e43d56409f6362eefccedac5ad7dee02ddbe04c3/data/articles_1442_5.data
      sha256: c68b567b47f4eb9b9c8b34b3347906f39c7738a91609b130144680100a9bd6ff
      skip_columns: [-1]
    articles_1442_80:
      url: https://raw.githubusercontent.com/jadsoncastro/UnifiedView/e43d56409f6362eefccedac5ad7dee02ddbe04c3/data/articles_1442_80.data
      sha256: 807f05f2f25bd4c0f67eb22e88b55e8bcdd9d27d3d61188a6a4187d8cf655732
      skip_columns: [-1]
    authorship:
      url: https://raw.githubusercontent.com/jadsoncastro/UnifiedView/e43d56409f6362eefccedac5ad7dee02ddbe04c3/data/analcatdata_authorship-458.data
      sha256: a92cb1ca1e6c3810f4b0233a69c83ea06848b16c211b0ce97abd1f5cbc9ca57d
      skip_columns: [-1]
    cardiotocography:
      url: https://raw.githubusercontent.com/jadsoncastro/UnifiedView/e43d56409f6362eefccedac5ad7dee02ddbe04c3/data/cardiotocography.data
      sha256: 738e15f41c73e0edd41dfd3a6ca4e7cc8462f5a268a52c937e0a1f14531d5c86
      skip_columns: [-1]
    mfeat_karhunen:
      url: https://raw.githubusercontent.com/jadsoncastro/UnifiedView/e43d56409f6362eefccedac5ad7dee02ddbe04c3/data/mfeat-karhunen.data
      sha256: df472445a492861c6db65c2a6bc16decef362fe0d5379d1245b7cdf8ffccb1c0
      skip_columns: [-1]
    semeion:
      url: https://raw.githubusercontent.com/jadsoncastro/UnifiedView/e43d56409f6362eefccedac5ad7dee02ddbe04c3/data/semeion.data
      sha256: f62cec3569153610f9e9712b3d10f8fb71a93cccfd34654bdc7d87fa3b552c70
      skip_columns: [-1]
    yeast_galactose:
      url: https://raw.githubusercontent.com/jadsoncastro/UnifiedView/e43d56409f6362eefccedac5ad7dee02ddbe04c3/data/yeast_Galactose.data
      sha256: a57e9034cc8ddb57523716427fcf2e58d741ac4341a538ac4307325de5120cea
      skip_columns: [-1]
    ecoli:
      url: https://raw.githubusercontent.com/jbrownlee/Datasets/d20fcb6402ae34e653d4513b00f39257bb37ed7f/ecoli.data
      sha256: 008bd8fbb1d8b34040c3c8c4e987cac2a7ebf116e008b140cc6441be5261ba1d
      separator: whitespace
      skip_columns: [0, -1]
    horse:
      url: https://raw.githubusercontent.com/vda-lab/pySTAD/ae35d84980651955836475456863482d982b1771/stad/data/horse.csv
      sha256: 11042d8a507af604c37c7a022ebb44c48329e0e88cf71d731df7769d7ba57751
      header: true
    mfeat_factors:
      url: https://raw.githubusercontent.com/mvlearn/mvlearn/003dccea563926fca5d957f5bbf39c1494acfe94/mvlearn/datasets/UCImultifeature/mfeat-fac.csv
      sha256: fc9f88143a423f7cf9df6ce9a2afcdde23c1d4e3202e436e17447c09945da1ca
      header: true
      skip_columns: [-1]
    # Untested. With no checksum known, its shape is checked instead.
    cell_cycle_237:
      url: https://faculty.washington.edu/kayee/cluster/raw_cellcycle_384_17.txt
      sha256: null
      shape: [384, 17]
      separator: tab
      header: true
      skip_columns: [0, 1]
    # Untested. You supply this table; `optional` lets a run go on without it.
    elegans: {file: elegans.csv, optional: true}
