data:
  train: "{data_dir}/math23k/train.jsonl"
  valid: "{data_dir}/math23k/valid.jsonl"
  test: "{data_dir}/math23k/test.jsonl"
  label_ratio: 0.25
  use_answers: false

sweep:
  description: >-
    Math23K at 25% has the public split and one seed; the paper's five folds, and more labels, were
    too costly. The default recipe is unchanged. The paper's has a quarter of its width and of its
    epochs, and one short student, so it shows less than that recipe could do.
  grid:
    data_dir: [data]
    method:
      default: {control: true}
      paper:
        preset: paper
        rounds: 1
        solver.hidden_size: 128
        solver.dropout: 0.25  # 0.5 underfits at this width
        training.epochs: 20
        training.learning_rate: 0.003  # for a quarter of its epochs
        training.student_epochs: 4
        paraphraser.epochs: 3
