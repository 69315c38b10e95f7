control: true
data:
  train: "{data_dir}/mawps/fold{fold}/train.csv"
  test: "{data_dir}/mawps/fold{fold}/dev.csv"
  label_ratio: 0.25
  use_answers: false

sweep:
  description: The default recipe on MAWPS, from the starter and from random weights, with five folds and one seed.
  early_stopping: false
  grid:
    data_dir: [data]
    start:
      starter: {}
      random: {training.start_from: null}
    fold: [0, 1, 2, 3, 4]
