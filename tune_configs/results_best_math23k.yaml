# It needs `usm data fetch ape210k --out data/ape210k`.
preset: best
control: true
data:
  train: data/math23k/train.jsonl
  valid: data/math23k/valid.jsonl
  test: data/math23k/test.jsonl
  # Its large training file, generated problems and variants were too costly for two CPU cores.
  auxiliary: [data/ape210k/valid.jsonl, data/ape210k/test.jsonl]
  generated: 0
  variants: 0
  label_ratio: 0.25
  use_answers: false

sweep:
  description: Math23K with outside data (Ape210K's two small files and Chinese BERT base), on one seed.
  grid:
    seed: [0]
