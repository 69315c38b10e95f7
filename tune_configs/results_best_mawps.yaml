# It needs `usm data fetch gsm8k --out data/gsm8k`.
preset: best
data:
  train: "{data_dir}/mawps/fold{fold}/train.csv"
  test: "{data_dir}/mawps/fold{fold}/dev.csv"
  auxiliary: "{data_dir}/gsm8k/train.jsonl"
  use_answers: false

sweep:
  description: >-
    MAWPS with outside data (GSM8K, generated problems and RoBERTa base), on five folds and one seed.
    A tenth of the labels are the validation set.
  early_stopping: false
  grid:
    data_dir: [data]
    labels:
      25%: {data.label_ratio: 0.25, control: true}
      "100": {data.label_ratio: 0.065}
      "50": {data.label_ratio: 0.0325}
    fold: [0, 1, 2, 3, 4]
