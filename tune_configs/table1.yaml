# The paper's Table 1: every solver on Math23K, here on the public split. It needs GPUs.
preset: paper
data:
  train: "{data_dir}/math23k/train.jsonl"
  valid: "{data_dir}/math23k/valid.jsonl"
  test: "{data_dir}/math23k/test.jsonl"

sweep:
  grid:
    data_dir: [data]
    seed: [0, 1, 2]
    data.label_ratio: [0.25, 0.5, 0.75, 1.0]
    method:  # the teacher of a USM run is its supervised row
      s_aligned: {solver.name: s_aligned, rounds: 0}
      group_att: {solver.name: group_att, rounds: 0}
      graph2tree: {solver.name: graph2tree, rounds: 0}
      dns: {solver.name: dns}
      gts: {solver.name: gts}
      bert: {solver.name: bert}
