# Chooses preset=best on validation data: no test file is read. The split is recipe.yaml's.
# It needs `usm data fetch gsm8k --out data/gsm8k`. All cells share the features.
preset: best
rounds: 0
data:
  train: "{data_dir}/mawps/fold0/train.csv"
  auxiliary: "{data_dir}/gsm8k/train.jsonl"
  label_ratio: 0.45
  valid_share: 0.5

sweep:
  early_stopping: false
  grid:
    data_dir: [data]
    seed: [0, 1]
    recipe:
      as it is: {}
      one higher rate: &higher
        training.learning_rate: 0.003
        training.outside_learning_rate: 0.004
        training.feature_learning_rate: null
      gts: &gts {<<: *higher, solver.name: gts}
      gts, short: {<<: *gts, training.least_steps: 0, training.learning_rate: 0.004}
