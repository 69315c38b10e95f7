# It needs `usm data fetch gsm8k --out data/gsm8k`.
data:
  train: "{data_dir}/mawps/fold{fold}/train.csv"
  test: "{data_dir}/mawps/fold{fold}/dev.csv"
  auxiliary: "{data_dir}/gsm8k/train.jsonl"
  label_ratio: 0.25
  use_answers: false

sweep:
  description: >-
    MAWPS with outside data (GSM8K, generated problems and RoBERTa base), on five folds and one seed.
    The two presets share their teachers. A tenth of the labels are the validation set.
  early_stopping: false
  grid:
    data_dir: [data]
    preset: [best, fast]
    fold: [0, 1, 2, 3, 4]
  baseline: {preset: best}
