preset: default
seed: 0
rounds: 1
promotion: unless_worse
control: false
ceiling: false
calibration_folds: null
data:
  train: null
  valid: null
  test: null
  unlabeled: null
  added: []
  auxiliary: []
  auxiliary_operators: 4
  proposed: []
  generated: 0
  variants: 1
  variant_kinds:
  - question
  - order
  - distraction
  - names
  label_ratio: 0.97
  valid_share: 0.1
  use_answers: true
  columns: {}
  encoding: null
  decimal_mark: null
  phrases: neighbours
solver:
  name: gts
  options: {}
  pretrained: null
  features: null
  feature_layers: null
  hidden_size: 8
  embedding_size: 8
  encoder_layers: 1
  tree_scores: dot
  cues: true
  word_dropout: 0.1
  dropout: 0.3
  beam_size: 3
  max_length: 9
  min_word_count: 40
  min_constant_count: 2
  decoding_rules: true
  significant_numbers: false
  retrieval_threshold: null
  ensemble: false
training:
  start_from: null
  epochs: 1
  student_epochs: null
  least_steps: 0
  outside_epochs: 0
  outside_learning_rate: null
  batch_size: 64
  learning_rate: 0.02
  pretrained_learning_rate: 3.0e-05
  feature_learning_rate: null
  schedule: linear
  warmup: 0.05
  weight_decay: 1.0e-05
  mixed_precision: false
  unlabeled_batch_ratio: 2.0
  unlabeled_weight: 1.0
  auxiliary_batch_ratio: 1
  auxiliary_weight: 1
  generated_batch_ratio: 1
  variant_batch_ratio: 1
  fresh_student: true
  student_word_count: 40
decoding:
  plausibility: 1.5
selection:
  strategy: agreement
  options: {}
  beta_scale: 0.2
  beta_rule: scaled
  share: 0.42174139749841505
  passes: 16
  approximate: false
reward:
  alpha: 0.0
  grammar: executes
  weighting: best
paraphraser:
  hidden_size: null
  epochs: 20
pretraining:
  epochs: 0
  batch_size: 32
  learning_rate: 0.0001
  warmup: 0.1
  masked_tokens: true
  word_structure: true
  sentence_structure: true
compute:
  backend: ray
  train_workers: 1
  scoring_actors: 1
  cpus_per_worker: 1
  gpus_per_worker: null
  max_failures: 3
  wait_minutes: 15
tracking:
  uri: null
  experiment: usm
