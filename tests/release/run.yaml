# The settings of the stored run.
datasets:
  species: {file: train.csv, target: species, ignore: [id, weight], scaling: standard}
  weight: {file: train.csv, test_file: new.csv, target: weight, task: regression, ignore: [id, species], shuffle: true}
comparison:
  skip: [digits, mnist, mnist_shuffled, diabetes]
  measures: [nn, ridge_regression]
  confidence_level: 0.8
  standard_budget_seconds: 0.2
  enough_seconds: 0.01
