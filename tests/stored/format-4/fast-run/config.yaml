preset: fast
seed: 0
rounds: 0
promotion: unless_worse
control: false
ceiling: false
calibration_folds: 0
data:
  train: /tmp/sample/train.jsonl
  valid: null
  test: null
  unlabeled: null
  added: []
  auxiliary: []
  auxiliary_operators: 4
  proposed: []
  generated: 10
  variants: 3
  variant_kinds:
  - question
  - order
  - distraction
  - names
  label_ratio: 1.0
  equation_ratio: 1.0
  valid_share: 0.1
  use_answers: true
  columns: {}
  encoding: null
  decimal_mark: null
  keys_are: null
  phrases: auto
solver:
  name: deductive
  options: {}
  pretrained: null
  lora_rank: 16
  features: auto
  feature_layers: null
  hidden_size: 128
  embedding_size: 128
  encoder_layers: 1
  tree_scores: dot
  cues: true
  word_dropout: 0.1
  dropout: 0.15
  beam_size: 10
  max_length: 30
  min_word_count: 5
  min_constant_count: 2
  decoding_rules: true
  significant_numbers: false
  retrieval_threshold: null
  ensemble: false
student:
  name: deductive
  features: null
training:
  start_from: null
  epochs: 1
  student_epochs: null
  least_steps: 0
  student_least_steps: 800
  key_epoch_factor: 2.5
  most_steps: 18000
  least_pool_passes: 3
  outside_epochs: 10
  outside_learning_rate: 0.002
  batch_size: 32
  learning_rate: 0.002
  pretrained_learning_rate: 3.0e-05
  feature_learning_rate: 0.0002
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
  student_word_count: 10
decoding:
  plausibility: 1.5
selection:
  strategy: agreement
  options: {}
  beta_scale: 0.2
  beta_rule: scaled
  share: 0.8
  passes: 16
  approximate: false
reward:
  alpha: 0.0
  name: paraphrase
  options: {}
  scale: matched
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
  backend: inline
  train_workers: 1
  scoring_actors: null
  cpus_per_worker: null
  gpus_per_worker: null
  max_failures: 3
  wait_minutes: 15
tracking:
  uri: null
  experiment: usm
