# What each kind of outside data adds to random weights, on validation data: no test file is read.
# It needs `usm data fetch gsm8k --out data/gsm8k`.
rounds: 1
training: {start_from: null}
data: {train: "{data_dir}/mawps/fold0/train.csv", label_ratio: 0.45, valid_share: 0.5}

sweep:
  early_stopping: false
  baseline: none
  grid:
    data_dir: [data]
    seed: [0, 1]
    added:
      none: {}
      gsm8k: {data.auxiliary: "{data_dir}/gsm8k/train.jsonl"}
      generated: {data.generated: 5000}
      variants: {data.variants: 6}
      roberta: {solver.features: FacebookAI/roberta-base, solver.feature_layers: 8}
      starter: {training.start_from: starter}
      all:
        training: {start_from: starter}
        data: {auxiliary: "{data_dir}/gsm8k/train.jsonl", variants: 6}
