# Every solver, supervised, on one MAWPS fold at a size that two cores afford. Each is built and
# decoded as published, without the default recipe's parts, so that it compares with the paper.
rounds: 0
data:
  train: "{data_dir}/mawps/fold0/train.csv"
  test: "{data_dir}/mawps/fold0/dev.csv"
solver:
  {encoder_layers: 2, tree_scores: additive, cues: false, word_dropout: 0, beam_size: 5, min_word_count: 3}
decoding: {plausibility: 0}

sweep:
  grid:
    data_dir: [data]
    solver:
      gts: &recurrent
        solver.name: gts
        solver.dropout: 0.5
        training.epochs: 60
        training.learning_rate: 0.002
        training.schedule: halving
        training.warmup: 0
      graph2tree: {<<: *recurrent, solver.name: graph2tree}
      s_aligned: {<<: *recurrent, solver.name: s_aligned, solver.dropout: 0.4}
      group_att: {<<: *recurrent, solver.name: group_att, solver.dropout: 0.4, training.epochs: 100}
      math_en: {<<: *recurrent, solver.name: math_en, solver.dropout: 0.4, training.epochs: 100}
      dns: {<<: *recurrent, solver.name: dns, solver.dropout: 0.4, training.epochs: 120}
      bert: &tiny
        solver.name: bert
        solver.pretrained: google/bert_uncased_L-2_H-128_A-2
        training.pretrained_learning_rate: 0.0005
      unilm: {<<: *tiny, solver.name: unilm}
    labels:
      quarter: {data.label_ratio: 0.25}
      all: {data.label_ratio: 1.0, training.epochs: 25}  # each epoch is four times as long
