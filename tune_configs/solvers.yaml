# Every solver, supervised, on one MAWPS fold at a size that two cores afford.
rounds: 0
training: {start_from: null}
data:
  train: "{data_dir}/mawps/fold0/train.csv"
  test: "{data_dir}/mawps/fold0/dev.csv"

sweep:
  grid:
    data_dir: [data]
    labels:
      quarter: {data.label_ratio: 0.25}
      all: {data.label_ratio: 1.0, training.epochs: 25}  # each epoch is four times as long
    solver:
      gts: {solver.name: gts}
      deductive: {solver.name: deductive}
      graph2tree: {solver.name: graph2tree}
      s_aligned: {solver.name: s_aligned}
      group_att: {solver.name: group_att}
      math_en: {solver.name: math_en}
      dns: {solver.name: dns}
      bert: &tiny
        solver.name: bert
        solver.pretrained: google/bert_uncased_L-2_H-128_A-2
        training.pretrained_learning_rate: 0.0005
      unilm: {<<: *tiny, solver.name: unilm}
