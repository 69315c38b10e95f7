# The losses on unlabeled problems, at a size that takes minutes on a CPU. Half of the labels are held
# out, so that 384 problems are learned and 372 validate. No test file is read.
rounds: 1
control: true
promotion: always
solver: {hidden_size: 64, embedding_size: 64, beam_size: 5}
training: {start_from: null, epochs: 30, unlabeled_batch_ratio: 1}
selection: {strategy: all}
data:
  train: "{data_dir}/mawps/fold0/train.csv"
  label_ratio: 0.5
  valid_share: 0.5
  use_answers: false

sweep:
  description: Eq. 8, FixMatch and Mean Teacher on one fold of MAWPS, with small networks.
  early_stopping: false
  baseline: Eq. 8
  grid:
    data_dir: [data]
    seed: [0]
    method:
      Eq. 8: {}
      FixMatch: {loss.name: fixmatch}
      Mean Teacher: {loss.name: mean_teacher}
