# Which recipe of self-training pays, with a quarter of Math23K's labels and no outside data.
# A seed's trials share their teacher, their ceiling and their first scores.
rounds: 1
control: true
ceiling: true
promotion: always  # so that each round is run, and its validation accuracy recorded
training: {start_from: null, epochs: 15}
data:
  train: "{data_dir}/math23k/train.jsonl"
  valid: "{data_dir}/math23k/valid.jsonl"
  test: "{data_dir}/math23k/test.jsonl"
  label_ratio: 0.25
  use_answers: false
  phrases: neighbours

sweep:
  description: Recipes for self-training, against the gap between the teacher and all the labels.
  early_stopping: false
  baseline: plain
  grid:
    data_dir: [data]
    seed: [0]
    recipe:
      plain: {}
      # Noise on the student
      noise: {loss.name: noisy_student}
      more noise: {loss.name: noisy_student, loss.options.noise: 0.3}
      # Harder labels
      whole pool: {selection.strategy: all}
      every beam: {selection.strategy: all, reward.weighting: teacher}
      # The paraphraser as a verifier, which weighs each beam by how well it explains the question
      verifier: {reward.alpha: 1, reward.weighting: teacher}
