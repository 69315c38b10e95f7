"""Frozen features against the same encoder with its top layers fine-tuned, on validation data.

python benchmarks/tuned_layers.py TRAIN FOLDER [--seeds 0 1]

Both are supervised GTS models over eight layers of RoBERTa base, on the split of
tune_configs/recipe.yaml. The lower layers are read once, as `solver.features` reads all eight.
"""

import argparse
import copy
import time
from functools import cache
from pathlib import Path

import torch
from torch import nn
from torch.nn.utils.rnn import pad_sequence

import usm
from usm.config.registry import SOLVERS
from usm.data.pool import in_batches
from usm.nn.features import word_spans
from usm.nn.layers import Dropout
from usm.nn.pretrained import configuration, fetch_pretrained, transformers
from usm.nn.subwords import masked_text, tokenizer_from
from usm.solvers.gts import GTS

ENCODER, LAYERS, TUNED = "FacebookAI/roberta-base", 8, 2
ARMS = {
    "frozen": {"solver.features": ENCODER, "solver.feature_layers": LAYERS},
    "tuned": {"solver.name": "tuned", "training.pretrained_learning_rate": 1e-4},
}


@cache
def encoder():
    """Return the tokenizer, the frozen lower layers, and the layers to tune."""
    pretrained = fetch_pretrained(ENCODER, "en")
    with torch.random.fork_rng(devices=[]):
        model = transformers().AutoModel.from_config(configuration(pretrained.extras)).eval()
    pretrained.load_into(model)
    layers = model.encoder.layer
    model.encoder.layer = layers[: LAYERS - TUNED]
    return tokenizer_from(pretrained.extras["tokenizer"]), model, layers[LAYERS - TUNED : LAYERS]


@cache
@torch.no_grad()
def lower_states(text, spans):
    """Return [pieces, width], and the [words, pieces] that averages each word's pieces."""
    tokenizer, model, _ = encoder()
    encoded = tokenizer.encode(text)
    words, pieces = torch.tensor(spans), torch.tensor(encoded.offsets)
    overlap = (words[:, :1] < pieces[:, 1]) & (pieces[:, 0] < words[:, 1:])
    states = model(input_ids=torch.tensor([encoded.ids])).last_hidden_state[0]
    return states, overlap / overlap.sum(dim=1, keepdim=True).clamp(min=1)


class TunedFeatures(nn.Module):
    def __init__(self, size, dropout):
        super().__init__()
        self.backbone = copy.deepcopy(encoder()[2])
        self.dropout = Dropout(dropout)
        self.linear = nn.Linear(encoder()[1].config.hidden_size, size)

    def forward(self, problems):
        """Return [problems, words, size]. Texts of like length are read together."""
        found = {}
        order = sorted(range(len(problems)), key=lambda place: len(problems[place].words))
        for places in in_batches(order, 8):
            found.update(zip(places, self.read([problems[each] for each in places]), strict=True))
        return pad_sequence([found[place] for place in range(len(problems))], batch_first=True)

    def read(self, problems):
        texts = [masked_text(each) for each in problems]
        lower = [
            lower_states(text[0], tuple(word_spans(problem, *text)))
            for problem, text in zip(problems, texts, strict=True)
        ]
        states = pad_sequence([each for each, _ in lower], batch_first=True)
        is_real = torch.arange(states.shape[1]) < torch.tensor([[len(each)] for each, _ in lower])
        for layer in self.backbone:
            states = layer(states, attention_mask=is_real[:, None, None])
        for row, (_, averaging) in zip(states, lower, strict=True):
            words = averaging @ row[: averaging.shape[1]]
            words = (words - words.mean(dim=0)) / (words.std(dim=0, correction=0) + 1e-3)
            yield self.linear(self.dropout(words))


class TunedGTS(GTS):
    def __init__(self, settings, vocabulary):
        super().__init__(settings, vocabulary)
        self.encoder.features = TunedFeatures(settings.embedding_size, settings.dropout)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("train")
    parser.add_argument("folder", type=lambda name: Path(name).absolute())
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1])
    options = parser.parse_args()
    SOLVERS.own["tuned"] = "__main__:TunedGTS"
    common = {"data.train": options.train, "data.label_ratio": 0.45, "data.valid_share": 0.5}
    common |= {"rounds": 0, "calibration_folds": 0, "compute.backend": "inline"}
    common |= {"tracking.uri": f"sqlite:///{options.folder}/mlflow.db"}
    for seed in options.seeds:
        for name, arm in ARMS.items():
            started = time.process_time()
            result = usm.run(common | arm | {"seed": seed}, out=options.folder / f"{name}-{seed}")
            accuracy = result["final"]["valid"]["answer_accuracy"]
            seconds = time.process_time() - started
            print(f"seed {seed}, {name}: {accuracy:.1%} in {seconds:.0f} s", flush=True)


if __name__ == "__main__":
    main()
