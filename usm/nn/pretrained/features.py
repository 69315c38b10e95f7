"""A frozen pretrained encoder's vectors for a problem's words, to add to their embeddings."""

import hashlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

from usm.config.settings import SolverSettings
from usm.data.text.problem import Language, Problem, Vectors, is_quantity
from usm.errors import SettingsError
from usm.nn.layers import Dropout
from usm.nn.precision import cpu_has_bfloat16
from usm.nn.pretrained.checkpoint import RESERVED_POSITIONS, Pretrained, configuration, transformers
from usm.nn.pretrained.subwords import masked_text, tokenizer_from

_LEAST_SPREAD = 1e-3
_AUTO_ENCODERS = {"en": "FacebookAI/roberta-base", "zh": "google-bert/bert-base-chinese"}
_AUTO_LAYERS = 8


def named_encoder(settings: SolverSettings, language: Language) -> tuple[str | None, int | None]:
    """Return the encoder that `solver.features` stands for, and how many of its layers to run."""
    if settings.features == "auto":
        return _AUTO_ENCODERS[language], settings.feature_layers or _AUTO_LAYERS
    return settings.features, settings.feature_layers


def freeze(pretrained: Pretrained, layers: int | None) -> tuple[dict[str, Any], bytes]:
    """Return the description and the half-precision weights of the encoder's first layers."""
    config = configuration(pretrained.extras)
    if layers and layers > config.num_hidden_layers:
        raise SettingsError(
            f"solver.feature_layers={layers}, but {pretrained.name} has "
            f"{config.num_hidden_layers}. Lower it, or leave it unset."
        )
    kept = {"num_hidden_layers": layers or config.num_hidden_layers}
    description = pretrained.extras | {"config": pretrained.extras["config"] | kept}
    pretrained.load_into(model := _bare_encoder(description))
    state = {name: each.half() for name, each in model.state_dict().items()}
    weights = safetensors.torch.save({key: state[key] for key in state if "pooler." not in key})
    return description | {"sha256": hashlib.sha256(weights).hexdigest()}, weights


class FrozenEncoder:
    """No module, so that it stays out of a solver's weights, gradients and dropout passes."""

    def __init__(self, description: dict[str, Any], weights: bytes, device: torch.device) -> None:
        self._tokenizer, self._device = tokenizer_from(description["tokenizer"]), device
        self._model = _bare_encoder(description)
        self._model.load_state_dict(self._model.state_dict() | safetensors.torch.load(weights))
        self._model.to(device).eval()
        # Where a CPU multiplies bfloat16 itself, that reads three times as fast. Sums stay whole.
        self._is_halved = device.type == "cpu" and cpu_has_bfloat16()
        is_packed = device.type == "cpu" and _has_packed_halves()
        for name, module in list(self._model.named_modules()):
            if isinstance(module, nn.Linear) and self._is_halved:
                module.bfloat16()
            elif isinstance(module, nn.Linear) and is_packed:
                self._model.set_submodule(name, _PackedLinear(module))

    @torch.no_grad()
    def __call__(self, problem: Problem) -> Vectors:
        """Return [words, width]. Alone in its batch, a problem gets the same vectors every time.

        Words beyond the encoder's reach get zeros, and so rely on their embeddings.
        """
        text, offsets = masked_text(problem)
        encoded = self._tokenizer.encode(text)
        encoded.truncate(self._model.config.max_position_embeddings - RESERVED_POSITIONS)
        ids = torch.tensor([encoded.ids], device=self._device)
        with torch.autocast("cpu", torch.bfloat16, enabled=self._is_halved):
            states = self._model(input_ids=ids).last_hidden_state[0].float().cpu().numpy()
        words, pieces = np.array([*word_spans(problem, text, offsets)]), np.array(encoded.offsets)
        overlap = (words[:, :1] < pieces[:, 1]) & (pieces[:, 0] < words[:, 1:])  # [words, pieces]
        is_read = overlap.any(axis=1, keepdims=True)
        means = overlap @ states / overlap.sum(axis=1, keepdims=True).clip(min=1)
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

    def forward(self, problems: Sequence[Problem]) -> Tensor:
        """Return [problems, words, size]."""
        vectors = [self._read(each) if each.vectors is None else each.vectors for each in problems]
        words = torch.from_numpy(np.concatenate(vectors)).to(self.linear.weight)
        projected: Tensor = self.linear(self.dropout(words))
        # The backward pass of `pad_sequence` would copy the whole batch for each problem.
        lengths = torch.tensor([len(each) for each in vectors], device=words.device)
        is_word = torch.arange(max(map(len, vectors)), device=words.device) < lengths.unsqueeze(1)
        padded = projected.new_zeros(*is_word.shape, projected.shape[1])
        return padded.index_put((is_word,), projected)

    def _read(self, problem: Problem) -> Vectors:
        if self._encoder is None:
            assert self.frozen is not None
            self._encoder = FrozenEncoder(self._description, self.frozen, self.linear.weight.device)
        return self._encoder(problem)


class _PackedLinear(nn.Module):
    """One problem is too few rows to pay for laying out the weights, so that is done just once.

    They are stored in half precision anyway, and the sums are in full.
    """

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self._packed = torch.ops.quantized.linear_prepack_fp16(linear.weight, linear.bias)

    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = torch.ops.quantized.linear_dynamic_fp16(inputs, self._packed)
        return outputs


def _has_packed_halves() -> bool:
    is_fbgemm = torch.backends.quantized.engine in ("x86", "fbgemm")
    return is_fbgemm and hasattr(torch.ops.quantized, "linear_dynamic_fp16")


def _bare_encoder(description: dict[str, Any]) -> Any:
    with torch.random.fork_rng(devices=[]):
        return transformers().AutoModel.from_config(configuration(description))


def word_spans(problem: Problem, text: str, offsets: list[int]) -> Iterator[tuple[int, int]]:
    """Yield where each of the problem's words stands in its masked text."""
    lower = "".join(each.lower()[0] for each in text).replace("’", "'")  # of the same length
    quantities, end = iter(offsets), 0
    for word in problem.words:
        start = next(quantities) if is_quantity(word) else lower.find(word, end)
        if start >= 0:
            end = start + (1 if is_quantity(word) else len(word))
        yield (start, end) if start >= 0 else (0, 0)
