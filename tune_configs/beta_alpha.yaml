# The paper's two knobs on one MAWPS fold. All trials share a teacher, a paraphraser and the
# first round's scores. Get the data with: usm data fetch mawps --out data/mawps
preset: paper
data:
  train: "{data_dir}/mawps/fold0/train.csv"
  test: "{data_dir}/mawps/fold0/dev.csv"
  label_ratio: 0.25

sweep:
  trials: 16
  grid:
    data_dir: [data]  # elsewhere: usm sweep FILE data_dir=s3://BUCKET/data
  search:
    selection.beta_scale: {low: 0.05, high: 2.0, log: true}
    reward.alpha: {low: 0.0, high: 1.0}
