data:
  train: "{data_dir}/mawps/fold{fold}/train.csv"
  test: "{data_dir}/mawps/fold{fold}/dev.csv"
  label_ratio: 0.25
  use_answers: false

sweep:
  description: >-
    MAWPS at 25% of the labels has five folds and one seed, at a size for two CPU cores. The paper's
    width of 512 was too costly, so its recipe has 128, and shorter students. Its ablations (RSM,
    CSM, w/o-QG, w/o-GC) have one round, and keep their student unless it is clearly worse.
  grid:
    data_dir: [data]
    method:  # a run's teacher is its supervised row
      default: {control: true}
      paper: &paper
        preset: paper
        solver.hidden_size: 128
        training.student_epochs: 15
        paraphraser.epochs: 10
      # Under the paper's rule most runs would end with their common teacher, and compare nothing.
      one round: &one_round {<<: *paper, rounds: 1, promotion: unless_worse}
      random: {<<: *one_round, selection.strategy: random}
      curriculum: {<<: *one_round, selection.strategy: curriculum}
      without QG: {<<: *one_round, reward.alpha: 0}
      without GC: {<<: *one_round, reward.alpha: 1}
    fold: [0, 1, 2, 3, 4]
