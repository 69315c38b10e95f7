preset: paper
reward: {scale: raw}
training:
  epochs: 20
  batch_size: 16
  schedule: linear
  warmup: 0.1
  pretrained_learning_rate: 0.00005
  mixed_precision: true
data:
  train: "{data_dir}/mawps/fold{fold}/train.csv"
  test: "{data_dir}/mawps/fold{fold}/dev.csv"
  label_ratio: 0.25

sweep:
  description: >-
    The solvers on BERT base, on MAWPS at 25% of the labels, with one fold and one seed. Every
    training is far shorter than the papers', so that a CPU affords it.
  early_stopping: false
  grid:
    data_dir: [data]
    fold: [0]
    method:
      BERT-USM:
        solver.name: bert
        rounds: 1
        promotion: unless_worse
        training.student_epochs: 6
        selection.approximate: true
      UniLM: {solver.name: unilm, rounds: 0}
      UniLM with its objectives: {solver.name: unilm, rounds: 0, pretraining.epochs: 4}
