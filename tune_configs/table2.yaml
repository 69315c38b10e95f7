# The paper's Table 2: every solver on MAWPS, here over all five folds. It needs GPUs.
preset: paper
data:
  train: "{data_dir}/mawps/fold{fold}/train.csv"
  test: "{data_dir}/mawps/fold{fold}/dev.csv"

sweep:
  grid:
    data_dir: [data]
    fold: [0, 1, 2, 3, 4]
    data.label_ratio: [0.25, 0.5, 0.75, 1.0]
    method:  # the teacher of a USM run is its supervised row
      s_aligned: {solver.name: s_aligned, rounds: 0}
      group_att: {solver.name: group_att, rounds: 0}
      graph2tree: {solver.name: graph2tree, rounds: 0}
      dns: {solver.name: dns}
      gts: {solver.name: gts}
      bert: {solver.name: bert}
