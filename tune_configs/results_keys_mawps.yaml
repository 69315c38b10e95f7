data:
  train: "{data_dir}/mawps/fold{fold}/train.csv"
  test: "{data_dir}/mawps/fold{fold}/dev.csv"

sweep:
  description: The default recipe on MAWPS, from all the equations and from the answer keys alone.
  early_stopping: false
  baseline: {labels: equations}
  grid:
    data_dir: [data]
    labels:
      equations: {data.equation_ratio: 1}
      keys: {data.equation_ratio: 0}
    fold: [0, 1, 2, 3, 4]
