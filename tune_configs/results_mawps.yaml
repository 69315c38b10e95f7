# MAWPS at 25% labels, over five folds, at a size for two cores: the default recipe, the paper's,
# and the paper's ablations of selection and rewards (its Tables 3 and 4).
data:
  train: "{data_dir}/mawps/fold{fold}/train.csv"
  test: "{data_dir}/mawps/fold{fold}/dev.csv"
  label_ratio: 0.25
  use_answers: false

sweep:
  grid:
    data_dir: [data]
    method:  # a run's teacher is its supervised row
      default: {control: true}
      paper: &paper
        preset: paper
        solver.hidden_size: 128
        training.student_epochs: 15
        paraphraser.epochs: 10
      random: {<<: *paper, selection.strategy: random}
      curriculum: {<<: *paper, selection.strategy: curriculum}
      without QG: {<<: *paper, reward.alpha: 0}
      without GC: {<<: *paper, reward.alpha: 1}
    fold: [0, 1, 2, 3, 4]
