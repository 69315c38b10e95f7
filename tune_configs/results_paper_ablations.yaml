preset: paper
reward: {scale: raw}
rounds: 1
promotion: unless_worse  # under the paper's rule, 39 validation problems throw most students away
training: {student_epochs: 20, mixed_precision: true}
data:
  train: "{data_dir}/mawps/fold{fold}/train.csv"
  test: "{data_dir}/mawps/fold{fold}/dev.csv"
  label_ratio: 0.25

sweep:
  description: >-
    The paper's ablations at its sizes, on MAWPS at 25% of the labels, with one seed. There is one
    round, whose student goes on from its teacher for 20 epochs. Training is in mixed precision.
  early_stopping: false
  baseline: USM
  grid:
    data_dir: [data]
    fold: [0, 1, 2, 3, 4]
    method:  # a run's teacher is its supervised row
      USM: {selection.strategy: uncertainty}
      random: {selection.strategy: random}
      curriculum: {selection.strategy: curriculum}
      without QG: {reward.alpha: 0}
      without GC: {reward.alpha: 1}
