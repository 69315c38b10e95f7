preset: paper
reward: {scale: raw}
rounds: 1
control: true
promotion: unless_worse  # under the paper's rule, 39 validation problems throw most students away
training: {student_epochs: 20}
data:
  train: "{data_dir}/mawps/fold{fold}/train.csv"
  test: "{data_dir}/mawps/fold{fold}/dev.csv"
  label_ratio: 0.25

sweep:
  description: >-
    GTS at the paper's sizes, on MAWPS at 25% of the labels, with five folds and one seed. There is
    one round, whose student goes on from its teacher for 20 epochs and is kept unless clearly worse.
  early_stopping: false
  grid:
    data_dir: [data]
    fold: [0, 1, 2, 3, 4]
