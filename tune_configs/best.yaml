# Chooses preset=best on validation data: no test file is read. The split is recipe.yaml's.
# It needs `usm data fetch gsm8k --out data/gsm8k`. All cells share the features and the outside model.
preset: best
rounds: 0
data:
  train: "{data_dir}/mawps/fold0/train.csv"
  auxiliary: "{data_dir}/gsm8k/train.jsonl"
  label_ratio: 0.45
  valid_share: 0.5
training:
  least_steps: 0

sweep:
  early_stopping: false
  grid:
    data_dir: [data]
    seed: [0, 1]
    recipe:
      short: {training.epochs: 15, training.learning_rate: 0.004}
      short and slow: {training.epochs: 15, training.learning_rate: 0.0015}
      long: {training.epochs: 30, training.learning_rate: 0.003}
