# The search over beta, alpha and the label ratio of docs/paper.md, with Eq. 3 as corrected.
preset: paper-small
promotion: always
control: true
data:
  train: "{data_dir}/math23k/train.jsonl"
  valid: "{data_dir}/math23k/valid.jsonl"
  test: "{data_dir}/math23k/test.jsonl"
  label_ratio: 0.25
  phrases: neighbours
selection: {measure: relative_variance}

sweep:
  grid:
    data_dir: [data]
  search:
    selection.beta_scale: {low: 0.02, high: 5, log: true}
    reward.alpha: {low: 0, high: 1}
    data.label_ratio: [0.25, 0.5, 0.75]  # choices, so that trials share their teachers
  objective: valid_accuracy
  trials: 16
