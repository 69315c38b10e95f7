# It needs `usm data fetch gsm8k --out data/gsm8k`.
preset: best
rounds: 0
data:
  train: "{data_dir}/mawps/fold{fold}/train.csv"
  test: "{data_dir}/mawps/fold{fold}/dev.csv"
  auxiliary: "{data_dir}/gsm8k/train.jsonl"
  label_ratio: 0.25
  use_answers: false

sweep:
  description: >-
    The teachers of preset=best with either solver, on MAWPS at 25% of the labels, with five folds
    and one seed. They use outside data: GSM8K, generated problems and RoBERTa base.
  early_stopping: false
  baseline: gts
  grid:
    data_dir: [data]
    fold: [0, 1, 2, 3, 4]
    solver.name: [gts, deductive]
