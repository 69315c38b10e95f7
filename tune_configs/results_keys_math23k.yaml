data:
  train: "{data_dir}/math23k/train.jsonl"
  valid: "{data_dir}/math23k/valid.jsonl"
  test: "{data_dir}/math23k/test.jsonl"
  equation_ratio: 0

sweep:
  description: The default recipe on Math23K's public split, from the answer keys alone, with one seed.
  early_stopping: false
  grid:
    data_dir: [data]
