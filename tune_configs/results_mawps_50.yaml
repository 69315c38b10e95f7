data:
  train: "{data_dir}/mawps/fold{fold}/train.csv"
  test: "{data_dir}/mawps/fold{fold}/dev.csv"
  label_ratio: 0.5
  use_answers: false

sweep:
  description: MAWPS at 50% has the same folds and settings, without the ablations.
  grid:
    data_dir: [data]
    fold: [0, 1, 2, 3, 4]
    method:
      default: {control: true}
      paper: {preset: paper, solver.hidden_size: 128, training.student_epochs: 15, paraphraser.epochs: 10}
