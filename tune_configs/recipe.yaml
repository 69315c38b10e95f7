# What each part of preset=default is worth, on validation data: no test file is read. Half of
# the labeled budget validates, which leaves as many labels to learn from as MAWPS has at 25%.
rounds: 1
solver: {dropout: 0.4}  # the starting point; the preset took `less dropout` and `two rounds`
data: {train: "{data_dir}/mawps/fold0/train.csv", label_ratio: 0.45, valid_share: 0.5}

sweep:
  early_stopping: false
  grid:
    data_dir: [data]
    seed: [0, 1]
    change:
      none: {control: true}
      less dropout: {solver.dropout: 0.3}
      longer student: {training.student_epochs: 80}
      two rounds: {rounds: 2}
      mean probability: {selection.strategy: confidence}
      whole pool: {selection.strategy: all}
      paraphraser: {reward.alpha: 0.5}
      warm student: {training.fresh_student: false}
      no prior: {rounds: 0, decoding.plausibility: 0}
      no cues: {rounds: 0, solver.cues: false}
      additive scores: {rounds: 0, solver.tree_scores: additive}
      two layers: {rounds: 0, solver.encoder_layers: 2}
