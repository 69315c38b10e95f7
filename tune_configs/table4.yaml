# The paper's Table 4: USM without each of its two rewards, on Math23K. It needs GPUs.
preset: paper
data:
  train: "{data_dir}/math23k/train.jsonl"
  valid: "{data_dir}/math23k/valid.jsonl"
  test: "{data_dir}/math23k/test.jsonl"

sweep:
  grid:
    data_dir: [data]
    seed: [0, 1, 2]
    data.label_ratio: [0.25, 0.5]
    solver:
      # With its decoding rules, DNS would leave the grammar reward nothing to do.
      dns: {solver.name: dns, solver.decoding_rules: false}
      gts: {solver.name: gts}
    reward.alpha: [0.0, 0.5, 1.0]  # 0 is without the paraphraser, 1 without the grammar checker
