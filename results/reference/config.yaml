downloads:
  required: true
  timeout: 10
  mnist_mirrors: ['https://storage.googleapis.com/cvdf-datasets/mnist/', 'https://ossci-datasets.s3.amazonaws.com/mnist/']
  clear_mirrors: ['https://raw.githubusercontent.com/Unco3892/clear/4370c0bb80ce5d90e1f6d9825c714f00693e9b08/data/']
  pmlb_mirrors: ['https://github.com/EpistasisLab/pmlb/raw/0820182add20998ed3f88b30efd273107286c695/datasets/']
  elec2_mirrors: ['https://raw.githubusercontent.com/scikit-multiflow/streaming-datasets/f1eb9f068c3450233721c3beac6fb0e880e9e7d7/']
datasets:
  mnist_shuffled:
    measures: [nn, simplified_knn, knn, kde]
    builtin: mnist
    shuffle: true
  digits: {builtin: digits}
  mnist: {builtin: mnist}
  diabetes: {builtin: diabetes}
comparison:
  refit_budget: 2000000000.0
  skip: []
  measures: [nn, simplified_knn, knn, kde, lssvm, random_forest, forest, knn_regression,
    ridge_regression, forest_residual]
  confidence_level: 0.9
  calibration_size: 0.5
  shards: 1
  standard_budget_seconds: 20
  enough_seconds: 0.5
timing:
  repetitions: 5
  alone: true
  measures: [nn, simplified_knn, knn, kde, lssvm, random_forest, forest_10, knn_regression,
    forest_residual_10]
  sizes: [10, 21, 46, 100, 215, 464, 1000, 2154, 4641, 10000, 21544, 46415, 100000]
  features: 30
  test_points: 100
  training_budget_seconds: 60
  prediction_budget_seconds: 8
  enough_seconds: 0.2
sensitivity:
  datasets: [articles_1442_5, articles_1442_80, authorship, diabetes, ecoli, iris,
    wine, yeast_galactose]
  modes: [published, corrected]
  repeats: 1
  largest_k: 100
  segments: 10
  deltas: [2, 5, 10]
  layout_ks: [2, 3, 4, 5, 7, 10]
  epochs: 500
  conformal_test_rows: 2000
  sources:
    iris: {builtin: iris}
    wine: {builtin: wine}
    diabetes: {builtin: diabetes}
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
    horse: {url: 'https://raw.githubusercontent.com/vda-lab/pySTAD/ae35d84980651955836475456863482d982b1771/stad/data/horse.csv',
      sha256: 11042d8a507af604c37c7a022ebb44c48329e0e88cf71d731df7769d7ba57751, header: true}
    mfeat_factors:
      url: https://raw.githubusercontent.com/mvlearn/mvlearn/003dccea563926fca5d957f5bbf39c1494acfe94/mvlearn/datasets/UCImultifeature/mfeat-fac.csv
      sha256: fc9f88143a423f7cf9df6ce9a2afcdde23c1d4e3202e436e17447c09945da1ca
      header: true
      skip_columns: [-1]
    cell_cycle_237:
      url: https://faculty.washington.edu/kayee/cluster/raw_cellcycle_384_17.txt
      sha256: null
      shape: [384, 17]
      separator: tab
      header: true
      skip_columns: [0, 1]
    elegans: {file: elegans.csv, optional: true}
seed: 0
output_dir: .
measures:
  nn: {type: knn, k: 1}
  simplified_knn: {type: simplified_knn, k: 15}
  knn: {type: knn, k: 15}
  kde: {type: kde, bandwidth: 1.0}
  lssvm: {type: lssvm, rho: 1.0}
  random_forest: {type: bootstrap, n_estimators: 10}
  knn_regression: {type: knn_residual, k: 10}
  ridge_regression: {type: ridge_residual, rho: 1.0}
  forest: {type: forest}
  forest_residual: {type: forest_residual}
  auto: {type: auto}
  auto_residual: {type: auto_residual}
  forest_10: {type: forest, n_estimators: 10}
  forest_residual_10: {type: forest_residual, n_estimators: 10}
parallel:
  measures: [nn, simplified_knn, knn, kde, lssvm, random_forest]
  examples: 1000
  large_measures: [knn]
  large_examples: 100000
  budget_seconds: 3
  large_budget_seconds: 30
  training_budget_seconds: 60
bootstrap:
  ensemble_sizes: [2, 5, 10, 20, 50, 100]
  sizes: [100, 1000, 10000, 100000]
  repetitions: 10
efficiency:
  tables: [credit_data, mlc_churn, attrition, hpc_data, ad_data, cells, digits, ames,
    concrete, Sacramento, deliveries, meats, car_prices, biomass, diabetes]
  sizes:
  - {n: 100, splits: 20}
  - {n: 1000, splits: 5}
  test_rows: 300
  large:
    tables: [wa_churn, HI, nassCDS, storms, TV16, happiness, MplsStops, deliveries,
      diamonds, CPS1988, hotel_rates, movies, nycflights, gss_wages]
    sizes:
    - {n: 3000, splits: 4}
    - {n: 12000, splits: 2}
    - {n: 40000, splits: 1}
    - {n: 50000, splits: 1}
    test_rows: 3000
clear:
  tables: [energy_efficiency, concrete, insurance, airfoil, parkinsons, computer,
    kin8nm, powerplant, sulfur, naval_propulsion, ailerons, miami_housing, elevator,
    ca_housing]
  splits: 10
crps:
  tables: [Bank8FM, CalHousing, CPS88Wages, CPUact, CpuSmall, Diamonds, Digits, GridStability,
    HealthInsurance, House16H, Kin8nm, MiamiHousing, Pol, Protein, Puma8NH, WhiteWine]
  rows: [1000, 5000]
  splits: 5
text:
  cases:
  - {table: fastfood, n: 250, splits: 10, test_rows: 30}
  - {table: biomass_names, n: 200, splits: 10, test_rows: 40}
  - {table: birds, n: 500, splits: 8, test_rows: 150}
  - {table: loans, n: 3000, splits: 8, test_rows: 1000}
  - {table: movie_titles, n: 3000, splits: 6, test_rows: 1000}
  - {table: fine_foods, n: 3000, splits: 8, test_rows: 1000}
dependence:
  airfoil: {trials: 5000, default_trials: 200}
  series:
    tables: [elec2, usmelec, CO2Hawaii, goog, sunspot.month, elecdemand, treering]
    most_steps: null
  repeats:
    tables: [PSID7682, sleepstudy, Males, ChickWeight, Exam, concrete]
    splits: 40
    test_rows: 30
  steps:
  - {n: 200, steps: 100}
  - {n: 680, steps: 160}
  - {n: 1400, steps: 170}
  - {n: 5000, steps: 200}
  - {n: 50000, steps: 200}
forecast:
  sets: [m3_monthly, m3_quarterly, m3_yearly, tourism_monthly, tourism_quarterly]
  most_series: null
  timed_series: 60
  singles: [victoria_power, england_power, jfk_temperature, us_births, chicago_riders,
    blog_views, google_price, us_gasoline, mauna_loa_co2, drug_sales, cafe_spending,
    nottingham_temperature, uk_driver_casualties, us_unemployed]
  origins: 6
  cases: [seasons, hours, line, stores, texas, house_sales, fortnights]
  draws: 3
decisions:
  tables: [credit_data, mlc_churn, attrition, hpc_data, ad_data, cells, digits]
  sizes:
  - {n: 100, splits: 3}
  - {n: 1000, splits: 1}
  test_rows: 300
  selection:
    tables: [credit_data, mlc_churn, attrition, hpc_data, ad_data, cells, digits,
      ames, concrete, Sacramento, deliveries, meats, car_prices, biomass, diabetes,
      wa_churn, HI, nassCDS, storms, TV16, happiness, MplsStops, diamonds, CPS1988,
      hotel_rates, movies, nycflights, gss_wages]
    sizes:
    - {n: 100, splits: 10}
    - {n: 1000, splits: 4}
    - {n: 12000, splits: 2}
    test_rows: 1000
  delay:
    streams: 11
    calm_rows: [200, 5000]
    changed_rows: 1000
drift:
  datasets: [mnist, mnist_shuffled]
  measure: nn
  learnt_rows: 1000
  training_rows: 500
  test_rows: 1500
benchmark:
  measures: [knn, simplified_knn, kde, lssvm, knn_regression, ridge_regression, random_forest,
    forest, forest_residual]
  examples: 100000
  features: 30
  test_rows: 1000
  forest_examples: 46415
  online_examples: 5000
  largest_examples: 1000000
  sweep_examples: 20000
  update_examples: 50000
  file_examples: 1000000
  embeddings: {examples: 20000, features: 768, classes: 100, test_rows: 2000}
  large_k: 1000
  many_classes: 1000
  auto_examples: [10000, 1000000]
  large_tables:
    tables: [wa_churn, HI, nassCDS, storms, TV16, happiness, MplsStops, deliveries,
      diamonds, CPS1988, hotel_rates, movies, nycflights, gss_wages]
    sizes:
    - {n: 3000}
    - {n: 12000}
    test_rows: 3000
    rounds: 2
  answers:
    diamonds: {examples: 40000, test_rows: 3000}
    ames: {examples: 2200, test_rows: 400}
    threshold: {test_rows: 200}
    probabilities: {examples: 6000, test_rows: 200}
    classes: [5, 300]
  workers: {examples: 40000, test_rows: 1000000}
  default:
    raw: {examples: 2200, test_rows: 400}
    many_classes: {examples: 5000, classes: 1000, test_rows: 200}
    start: {examples: 1300, test_rows: 100}
    started: [auto_residual, auto]
  groups:
    examples: 30000
    count: 6
    measures: [knn, simplified_knn, kde, lssvm, knn_regression, ridge_regression,
      random_forest, forest, forest_residual, auto, auto_residual, model, model_residual]
  rounds: 5
  enough_seconds: 0.5
  most_seconds: 6
  long_calls: {rounds: 3, most_seconds: 24}
  forest_rounds: 2
  growth:
    examples: [1000, 3000, 10000, 30000]
    features: [3, 10, 30, 100, 300]
    classes: [2, 10, 50]
