"""A frozen pretrained encoder's vectors for a problem's words, to add to their embeddings."""

import hashlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import safetensors.torch
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from usm.config.settings import SolverSettings, TrainingSettings
from usm.data.text.problem import Language, Problem, is_quantity
from usm.errors import SettingsError
from usm.nn.layers import Dropout, Packing, padded
from usm.nn.pretrained.checkpoint import RESERVED_POSITIONS, Pretrained, configuration, transformers
from usm.nn.pretrained.subwords import masked_text, tokenizer_from

_LEAST_SPREAD = 1e-3
ENCODERS = {"en": "FacebookAI/roberta-base", "zh": "google-bert/bert-base-chinese"}
_AUTO_LAYERS = 8
_TOKENS_AT_ONCE = 512  # enough for a CPU's full rate, and few enough to need little padding


def named_encoder(settings: SolverSettings, language: Language) -> tuple[str | None, int | None]:
    """Return the encoder that `solver.features` stands for, and how many of its layers to run."""
    if settings.features == "auto":
        return ENCODERS[language], settings.feature_layers or _AUTO_LAYERS
    return settings.features, settings.feature_layers


def freeze(pretrained: Pretrained, layers: int | None) -> tuple[dict[str, Any], bytes]:
    """Return the description and the half-precision weights of the encoder's first layers."""
    config = configuration(pretrained.extras)
    if layers and layers > config.num_hidden_layers:
        raise SettingsError(
            f"solver.feature_layers={layers}, but {pretrained.name} has "
            f"{config.num_hidden_layers}. Lower it, or leave it unset."
        )
    count, stated = layers or config.num_hidden_layers, pretrained.extras["config"]
    by_layer = (key for key in stated if key.endswith("layer_types") and stated[key])
    kept = {key: stated[key][:count] for key in by_layer}
    description = pretrained.extras | {"config": stated | kept | {"num_hidden_layers": count}}
    pretrained.load_into(model := _bare_encoder(description))
    state = {name: tensor.half() for name, tensor in model.state_dict().items()}
    weights = safetensors.torch.save({name: state[name] for name in state if "pooler." not in name})
    return description | {"sha256": hashlib.sha256(weights).hexdigest()}, weights


class FrozenEncoder:
    """This is no `nn.Module`, so it stays out of a solver's weights, gradients and dropout passes.

    It computes in float32. At a lower precision, an answer would depend on the CPU and the batch.
    """

    def __init__(self, description: dict[str, Any], weights: bytes, device: torch.device) -> None:
        self._tokenizer, self._device = tokenizer_from(description["tokenizer"]), device
        self._model = _bare_encoder(description)
        self._model.load_state_dict(self._model.state_dict() | safetensors.torch.load(weights))
        self._model.to(device).eval()

    def __call__(self, problems: Sequence[Problem]) -> list[NDArray[np.float16]]:
        """Return [words, width] for each problem. Problems of similar length share a batch.

        Words beyond the encoder's longest input get zeros, and so rely on their embeddings.
        """
        texts = [masked_text(problem) for problem in problems]
        encoded, vectors = [self._encoded(text) for text, _ in texts], {}
        for batch in self._batches([len(tokens) for tokens in encoded]):
            rows = self._states([encoded[place].ids for place in batch])
            for place, states in zip(batch, rows, strict=True):
                words = np.array([*word_spans(problems[place], *texts[place])])
                vectors[place] = _word_vectors(words, np.array(encoded[place].offsets), states)
        return [vectors[place] for place in range(len(problems))]

    def _encoded(self, text: str) -> Any:
        encoded = self._tokenizer.encode(text)
        encoded.truncate(self._model.config.max_position_embeddings - RESERVED_POSITIONS)
        return encoded

    def _batches(self, lengths: list[int]) -> Iterator[list[int]]:
        waiting = sorted(range(len(lengths)), key=lambda place: -lengths[place])
        most = _TOKENS_AT_ONCE * (1 if self._device.type == "cpu" else 32)
        while waiting:
            batch = waiting[: max(1, most // lengths[waiting[0]])]
            waiting = waiting[len(batch) :]
            yield batch

    @torch.no_grad()
    def _states(self, rows: list[list[int]]) -> NDArray[np.float32]:
        ids = padded(rows, self._device, fill=-1)
        output = self._model(input_ids=ids.clamp(min=0), attention_mask=(ids >= 0).long())
        return np.asarray(output.last_hidden_state.cpu())


def _word_vectors(
    words: NDArray[np.int64], pieces: NDArray[np.int64], states: NDArray[np.float32]
) -> NDArray[np.float16]:
    """Spans [words, 2] and [pieces, 2], and the pieces' states -> [words, width]."""
    overlap = (words[:, :1] < pieces[:, 1]) & (pieces[:, 0] < words[:, 1:])  # [words, pieces]
    is_read = overlap.any(axis=1, keepdims=True)
    # NumPy's own product would keep every core busy, whatever the limit on threads.
    sums = (torch.from_numpy(overlap).float() @ torch.from_numpy(states[: len(pieces)])).numpy()
    means = sums / overlap.sum(axis=1, keepdims=True).clip(min=1)
    # A few of an encoder's dimensions are huge in every word, and would drown the others.
    centre, spread = means.mean(axis=0, where=is_read), means.std(axis=0, where=is_read)
    return np.asarray(is_read * (means - centre) / (spread + _LEAST_SPREAD), dtype=np.float16)


class FeatureProjection(nn.Module):
    """`frozen` are the encoder's weights, needed only for a problem that has no vectors yet."""

    def __init__(self, description: dict[str, Any], size: int, dropout: float) -> None:
        super().__init__()
        self.dropout = Dropout(dropout)
        self.linear = nn.Linear(configuration(description).hidden_size, size)
        self.frozen: bytes | None = None
        self._description = description
        self._encoder: FrozenEncoder | None = None

    def learning_rates(self, training: TrainingSettings) -> dict[nn.Parameter, float]:
        rate = training.feature_learning_rate or training.learning_rate
        return dict.fromkeys(self.parameters(), rate)

    def forward(self, problems: Sequence[Problem]) -> Tensor:
        """Return [problems, words, size]."""
        computed = iter(self._read([problem for problem in problems if problem.vectors is None]))
        vectors = [
            next(computed) if problem.vectors is None else problem.vectors.read()
            for problem in problems
        ]
        words = torch.from_numpy(np.concatenate(vectors)).to(self.linear.weight)
        # The backward pass of `pad_sequence` would copy the whole batch for each problem.
        lengths = torch.tensor(list(map(len, vectors)), device=words.device)
        is_word = torch.arange(max(map(len, vectors)), device=words.device) < lengths.unsqueeze(1)
        return Packing(is_word.shape, is_word).unpack(self.linear(self.dropout(words)))

    def _read(self, problems: Sequence[Problem]) -> list[NDArray[np.float16]]:
        if self._encoder is None and problems:
            assert self.frozen is not None
            self._encoder = FrozenEncoder(self._description, self.frozen, self.linear.weight.device)
        return self._encoder(problems) if self._encoder else []


def _bare_encoder(description: dict[str, Any]) -> Any:
    with torch.random.fork_rng(devices=[]):
        return transformers().AutoModel.from_config(configuration(description))


def word_spans(problem: Problem, text: str, offsets: list[int]) -> Iterator[tuple[int, int]]:
    """Yield where each of the problem's words stands in its masked text."""
    lower = "".join(char.lower()[0] for char in text).replace("’", "'")  # of the same length
    quantities, end = iter(offsets), 0
    for word in problem.words:
        start = next(quantities) if is_quantity(word) else lower.find(word, end)
        if start >= 0:
            end = start + (1 if is_quantity(word) else len(word))
        yield (start, end) if start >= 0 else (0, 0)
