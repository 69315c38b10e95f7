"""The stage that continues a BERT checkpoint's pretraining on problem text."""

import random
import re
from collections.abc import Sequence
from functools import partial
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn

from usm.config.settings import Config, PretrainingSettings, TrainingSettings
from usm.data.text.problem import Problem
from usm.errors import DataError
from usm.hashing import derive_seed
from usm.method.pretraining.corruption import (
    IGNORED,
    Clauses,
    Sample,
    Special,
    attention_mask,
    make_sample,
)
from usm.method.stages.keys import pretraining_key
from usm.method.stages.runner import StageRunner
from usm.nn.layers import padded
from usm.nn.pretrained.checkpoint import Pretrained, configuration, transformers
from usm.nn.pretrained.masked_bert import run_layers
from usm.nn.pretrained.subwords import masked_text, tokenizer_from
from usm.training.job import TrainingExample, TrainingJob

_CLAUSE = re.compile(r"[^.,;?!。．，；？！]+[.,;?!。．，；？！]*")


class Pretrainer(nn.Module):
    def __init__(
        self, start: Pretrained, settings: PretrainingSettings, corpus: Sequence[Clauses]
    ) -> None:
        super().__init__()
        config = configuration(start.extras)
        self.model: Any = transformers().AutoModelForMaskedLM.from_config(config)
        start.load_into(self.model)
        self.relation = nn.Linear(config.hidden_size, 3)
        tokenizer, names = tokenizer_from(start.extras["tokenizer"]), start.extras["special"]
        ids = {name: tokenizer.token_to_id(names[name]) for name in ("cls", "sep", "mask")}
        self._special = Special(**ids, vocabulary_size=config.vocab_size)
        self._settings, self._corpus = settings, corpus

    def log_prob(self, rows: Sequence[int], _: object) -> Tensor:
        """Corrupt these problems of the corpus afresh. Return minus each one's loss: [rows]."""
        generator, corpus = random.Random(int(torch.randint(2**62, ()))), self._corpus
        others = [corpus[(row + generator.randrange(1, len(corpus))) % len(corpus)] for row in rows]
        samples = [
            make_sample(corpus[row], other, self._special, self._settings, generator)
            for row, other in zip(rows, others, strict=True)
        ]
        device = self.relation.weight.device
        labels = padded([sample.labels for sample in samples], device, fill=IGNORED)
        states = self.encode(samples)
        asked = (labels != IGNORED).nonzero(as_tuple=True)
        token_losses = nn.functional.cross_entropy(
            self.model.cls(states[asked]), labels[asked], reduction="none"
        )
        counts = (labels != IGNORED).sum(dim=1)
        relations = torch.tensor([sample.relation for sample in samples], device=device)
        losses = nn.functional.cross_entropy(
            self.relation(states[:, 0]), relations, reduction="none"
        )
        return -losses.index_add(0, asked[0], token_losses / counts[asked[0]])

    def encode(self, samples: Sequence[Sample]) -> Tensor:
        """[samples, tokens, width]."""
        device, bert = self.relation.weight.device, self.model.base_model
        ids = padded([sample.ids for sample in samples], device)
        segments = padded([sample.segments for sample in samples], device)
        # Padding sees itself.
        mask = torch.eye(ids.shape[1], dtype=torch.bool).repeat(len(samples), 1, 1)
        for row, sample in enumerate(samples):
            length = len(sample.ids)
            mask[row, :length, :length] = attention_mask(sample.mode, torch.tensor(sample.segments))
        positions = torch.arange(ids.shape[1], device=device).expand_as(ids)
        is_real = positions < ids.new_tensor([[len(sample.ids)] for sample in samples])
        embedded = bert.get_input_embeddings()(ids)
        return run_layers(bert, embedded, positions, segments, mask.to(device), is_real=is_real)[0]


def pretrain(
    start: Pretrained, problems: Sequence[Problem], config: Config, runner: StageRunner
) -> Pretrained:
    settings, corpus = config.pretraining, _corpus(start, problems)
    training = TrainingSettings(
        **settings.model_dump(include={"epochs", "batch_size", "learning_rate", "warmup"}),
        schedule="linear",
        weight_decay=0,
        mixed_precision=config.training.mixed_precision,
    )
    examples = [TrainingExample(row, ((),), (1.0,), length=1) for row in range(len(corpus))]
    build = partial(Pretrainer, start, settings, corpus)
    job = TrainingJob(build, training, derive_seed(config.seed, "pretraining"), examples, [], [])
    files = runner.train(pretraining_key(config, start, problems), "pretraining", job)
    weights = safetensors.torch.load(files["weights.safetensors"])
    kept = {
        name.removeprefix("model."): tensor
        for name, tensor in weights.items()
        if name.startswith("model.")
    }
    saved = safetensors.torch.save(kept, {"format": "pt"})
    return Pretrained(start.name, start.files | {"model.safetensors": saved})


def _corpus(start: Pretrained, problems: Sequence[Problem]) -> list[Clauses]:
    """Every quantity is the same token: numbered slots would give the order of clauses away."""
    tokenizer = tokenizer_from(start.extras["tokenizer"])
    positions = start.extras["config"]["max_position_embeddings"]
    room = (positions - 3) // 2  # two problems may be paired
    corpus = []
    for problem in problems:
        clauses, left = [], room
        for clause in _CLAUSE.findall(masked_text(problem)[0]):
            if ids := tuple(tokenizer.encode(clause, add_special_tokens=False).ids[:left]):
                clauses.append(ids)
                left -= len(ids)
        if clauses:
            corpus.append(tuple(clauses))
    if len(corpus) < 2:
        raise DataError("Pretraining needs at least two problems. Give more in data.unlabeled.")
    return corpus
