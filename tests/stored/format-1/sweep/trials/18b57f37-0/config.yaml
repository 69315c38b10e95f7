preset: default
seed: 1
rounds: 1
promotion: unless_worse
control: true
data:
  train: null
  valid: null
  test: null
  unlabeled: null
  added: []
  label_ratio: 0.97
  valid_share: 0.1
  use_answers: true
  columns: {}
  phrases: neighbours
solver:
  name: gts
  pretrained: null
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
  epochs: 2
  student_epochs: null
  batch_size: 64
  learning_rate: 0.02
  pretrained_learning_rate: 3.0e-05
  schedule: linear
  warmup: 0.05
  weight_decay: 1.0e-05
  unlabeled_batch_ratio: 2.0
  unlabeled_weight: 1.0
  fresh_student: true
  student_word_count: 40
decoding:
  plausibility: 1.5
selection:
  strategy: agreement
  beta_scale: 0.2
  beta_rule: scaled
  share: 0.538706684360841
  passes: 16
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
tracking:
  uri: null
  experiment: usm
