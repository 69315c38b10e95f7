rounds: 0
data: {train: "{data_dir}/mawps/fold0/train.csv", label_ratio: 0.45, valid_share: 0.5}

sweep:
  description: Small pretrained encoders as teachers, on the validation data of recipe.yaml.
  grid:
    data_dir: [data]
    encoder:
      tiny: &tiny
        solver.name: bert
        solver.pretrained: google/bert_uncased_L-2_H-128_A-2
        training.pretrained_learning_rate: 0.0005
      tiny, after pretraining: {<<: *tiny, pretraining.epochs: 10}
      MiniLM:
        solver.name: bert
        solver.pretrained: sentence-transformers/all-MiniLM-L6-v2
        training.pretrained_learning_rate: 0.0001
