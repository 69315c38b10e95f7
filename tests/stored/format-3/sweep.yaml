rounds: 1
data: {label_ratio: 0.97, phrases: neighbours, variants: 1}
solver: {hidden_size: 8, embedding_size: 8, beam_size: 3, max_length: 9, min_word_count: 40}
training: {epochs: 1, batch_size: 64, learning_rate: 0.02, student_word_count: 40}

sweep:
  trials: 2
  grid:
    seed: [0]
  search:
    selection.share: {low: 0.3, high: 0.9}
