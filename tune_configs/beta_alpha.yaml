# The paper's two knobs, from random weights and with MC dropout. A fold's trials share their teachers,
# paraphrasers and scores. Get the data with: usm data fetch mawps --out data/mawps
rounds: 1
training: {start_from: null}
selection: {strategy: uncertainty, beta_scale: 2}  # it starts by keeping most of the pool
data:
  train: "{data_dir}/mawps/fold{fold}/train.csv"
  test: "{data_dir}/mawps/fold{fold}/dev.csv"
  label_ratio: 0.25
  use_answers: false

sweep:
  description: Beta and alpha on MAWPS, with a quarter of the labels.
  sampler: qmc
  trials: 6
  grid:
    data_dir: [data]  # elsewhere: usm sweep FILE data_dir=s3://BUCKET/data
    fold: [0]         # more of them: usm sweep FILE fold=[0,1,2]
  search:
    selection.beta_scale: {low: 0.0001, high: 50.0, log: true}  # from about a tenth of the pool to all
    reward.alpha: {low: 0.0, high: 1.0}
