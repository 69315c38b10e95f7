data:
  train: "{data_dir}/mawps/fold{fold}/train.csv"
  test: "{data_dir}/mawps/fold{fold}/dev.csv"
  label_ratio: 0.25
  use_answers: false

sweep:
  description: The best and fast presets on MAWPS, with five folds and one seed.
  early_stopping: false
  grid:
    data_dir: [data]
    preset: [best, fast]
    fold: [0, 1, 2, 3, 4]
  baseline: {preset: best}
