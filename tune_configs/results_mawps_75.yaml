data:
  train: "{data_dir}/mawps/fold{fold}/train.csv"
  test: "{data_dir}/mawps/fold{fold}/dev.csv"
  label_ratio: 0.75
  use_answers: false

sweep:
  description: MAWPS at 75% has fold 0 alone, since five were too costly.
  grid:
    data_dir: [data]
    fold: [0]
    method:
      default: {control: true}
      paper: {preset: paper, solver.hidden_size: 128, training.student_epochs: 15, paraphraser.epochs: 10}
