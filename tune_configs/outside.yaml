# What outside data adds, on validation data: no test file is read. The split is recipe.yaml's.
# It needs `usm data fetch gsm8k --out data/gsm8k` and `usm starter --out runs/starter`.
rounds: 1
data: {train: "{data_dir}/mawps/fold0/train.csv", label_ratio: 0.45, valid_share: 0.5}

sweep:
  early_stopping: false
  baseline: none
  grid:
    data_dir: [data]
    starter: [runs/starter]
    seed: [0, 1]
    added:
      none: {}
      gsm8k: {data.auxiliary: "{data_dir}/gsm8k/train.jsonl"}
      generated: {data.generated: 5000}
      variants: {data.variants: 6}
      roberta: {solver.features: FacebookAI/roberta-base, solver.feature_layers: 8}
      starter: {training.start_from: "{starter}", training.epochs: 15}
      all:
        training: {start_from: "{starter}", epochs: 15}
        data: {auxiliary: "{data_dir}/gsm8k/train.jsonl", generated: 5000, variants: 6}
