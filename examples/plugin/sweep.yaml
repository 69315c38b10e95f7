rounds: 1
sweep:
  grid:
    selection.strategy: [agreement, margin]
    seed: [0, 1, 2]
  baseline: agreement
