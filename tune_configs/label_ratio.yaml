# How few labels are enough? The sweep names the fewest that are tied with the best, and trials.csv
# marks the Pareto front of the objective against the count of labels as chosen.
rounds: 1
training: {start_from: null}
data:
  train: "{data_dir}/mawps/fold{fold}/train.csv"
  test: "{data_dir}/mawps/fold{fold}/dev.csv"
  use_answers: false

sweep:
  description: The share of MAWPS's labels that training from random weights needs.
  sampler: qmc
  trials: 6
  grid:
    data_dir: [data]
    fold: [0]
  search:
    data.label_ratio: {low: 0.05, high: 0.6, log: true}
