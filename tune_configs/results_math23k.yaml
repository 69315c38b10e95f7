# Math23K's public split at 25% labels, with fewer epochs than either preset's, for two cores.
# `method=default` runs that half alone.
data:
  train: "{data_dir}/math23k/train.jsonl"
  valid: "{data_dir}/math23k/valid.jsonl"
  test: "{data_dir}/math23k/test.jsonl"
  label_ratio: 0.25
  use_answers: false

sweep:
  grid:
    data_dir: [data]
    method:
      default: {control: true, training.epochs: 24, training.batch_size: 48}
      paper:
        preset: paper
        rounds: 1
        solver.hidden_size: 128
        solver.dropout: 0.25  # 0.5 underfits at this width
        training.epochs: 20
        training.learning_rate: 0.003  # for a quarter of its epochs
        training.student_epochs: 4
        paraphraser.epochs: 3
