control: true
data:
  train: "{data_dir}/math23k/train.jsonl"
  valid: "{data_dir}/math23k/valid.jsonl"
  test: "{data_dir}/math23k/test.jsonl"
  label_ratio: 0.25
  use_answers: false

sweep:
  description: The default recipe on Math23K's public split, with one seed.
  early_stopping: false
  grid:
    data_dir: [data]
