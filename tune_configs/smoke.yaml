# Every key outside `sweep` is a setting of `usm run`.
rounds: 2
solver: {hidden_size: 48, embedding_size: 48, beam_size: 5}
training: {epochs: 15, student_epochs: 4, fresh_student: false, unlabeled_batch_ratio: 1}
paraphraser: {epochs: 3}
selection: {strategy: uncertainty, passes: 4}

sweep:
  description: Four small trials on the demo corpus, to try a cluster or an install.
  trials: 4
  search:
    selection.beta_scale: {low: 0.1, high: 2.0, log: true}
    reward.alpha: {low: 0.0, high: 1.0}
