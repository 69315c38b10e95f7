# MAWPS at 50% and 75% labels, on one fold and for one round, at a size for two cores.
rounds: 1
data:
  train: "{data_dir}/mawps/fold{fold}/train.csv"
  test: "{data_dir}/mawps/fold{fold}/dev.csv"
  use_answers: false

sweep:
  grid:
    data_dir: [data]
    fold: [0]
    method:
      default: {control: true}
      paper: {preset: paper, solver.hidden_size: 128, training.student_epochs: 15, paraphraser.epochs: 10}
    data.label_ratio: [0.75, 0.5]
