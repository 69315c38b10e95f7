# How few labels are enough? Optuna weighs accuracy against the count of labels, and trials.csv
# marks the Pareto front as chosen. A validation file keeps the trials comparable.
data:
  train: "{data_dir}/math23k/train.jsonl"
  valid: "{data_dir}/math23k/valid.jsonl"
  test: "{data_dir}/math23k/test.jsonl"
solver: {hidden_size: 256, dropout: 0.3}

sweep:
  trials: 16
  grid:
    data_dir: [data]
  search:
    data.label_ratio: {low: 0.02, high: 0.75, log: true}
