# The paper's Table 3: random, curriculum and uncertainty selection on Math23K. It needs GPUs.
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
    solver.name: [dns, gts]
    selection.strategy: [random, curriculum, uncertainty]
