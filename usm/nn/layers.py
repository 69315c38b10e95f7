"""Small layers that encoders and decoders share."""

import torch
from torch import Tensor, nn
from torch.backends import mkldnn

from usm.config.settings import TrainingSettings
from usm.nn.encoders.inputs import padded_array
from usm.nn.precision import rounded_rows, uses_cpu_bfloat16
from usm.nn.vocabulary import PADDING, UNKNOWN

_ONEDNN_ROWS = 128  # fewer do not repay converting them


def is_exporting() -> bool:
    return bool(torch.jit.is_tracing())  # type: ignore[attr-defined, no-untyped-call]


def padded(rows: list[list[int]], device: torch.device, fill: int = PADDING) -> Tensor:
    """Return ragged rows as one tensor: [rows, longest]."""
    return torch.as_tensor(padded_array(rows, fill), device=device)


def picked(vectors: Tensor, places: Tensor) -> Tensor:
    """vectors [rows, items, size], places [rows, count] -> those items: [rows, count, size]."""
    firsts = torch.arange(vectors.shape[0], device=places.device) * vectors.shape[1]
    return nn.functional.embedding(firsts.unsqueeze(1) + places, vectors.flatten(0, 1))


class Packing:
    """Converts between padded rows [rows, steps, size] and their real tokens [tokens, size]."""

    def __init__(self, shape: torch.Size, is_real: Tensor | None) -> None:
        """`shape` and `is_real` are [rows, steps]. Without `is_real`, nothing is padding."""
        self._shape = shape
        self._places = None if is_real is None else is_real.flatten().nonzero()[:, 0]

    def pack(self, rows: Tensor) -> Tensor:
        tokens = rows.flatten(0, 1)
        return tokens if self._places is None else tokens.index_select(0, self._places)

    def unpack(self, tokens: Tensor) -> Tensor:
        """The padding is zeros."""
        if self._places is not None:
            zeros = tokens.new_zeros(self._shape.numel(), tokens.shape[1])
            tokens = zeros.index_copy_(0, self._places, tokens)
        return tokens.view(*self._shape, -1)


def with_positions(inputs: Tensor) -> Tensor:
    """Add sinusoids that tell each step's place: [rows, steps, size]."""
    steps, size = inputs.shape[1:]
    rates = 10_000 ** (-torch.arange(0, size, 2, device=inputs.device) / size)
    angles = torch.arange(steps, device=inputs.device).unsqueeze(1) * rates
    return inputs + torch.cat([angles.sin(), angles.cos()], dim=1)


def attend(
    queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor, heads: int, dropout: float = 0.0
) -> Tensor:
    """Multi-head attention over [rows, steps, size].

    mask [rows, heads, queries, keys]: booleans say what a query sees; floats add to the scores.
    """
    parts = [part.unflatten(2, (heads, -1)).transpose(1, 2) for part in (queries, keys, values)]
    mixed = nn.functional.scaled_dot_product_attention(parts[0], parts[1], parts[2], mask, dropout)
    return mixed.transpose(1, 2).flatten(2)


class Dropout(nn.Module):
    """The same as `nn.Dropout`, whose Bernoulli draws are slow on a CPU."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, inputs: Tensor) -> Tensor:
        if not self.training or self.rate == 0:
            return inputs
        if inputs.is_cuda:
            return nn.functional.dropout(inputs, self.rate)
        # One 64-bit draw gives four 16-bit ones.
        count = inputs.numel()
        draws = torch.empty((count + 3) // 4, dtype=torch.int64).random_(-(2**63), None)
        kept = draws.view(torch.int16)[:count].view(inputs.shape) >= int(self.rate * 2**16) - 2**15
        return inputs * kept.to(inputs.dtype).div_(1 - self.rate)


def affine(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`nn.functional.linear`. For answering it uses oneDNN, which is twice as fast on AMD CPUs."""
    is_large = (count := inputs.shape[:-1].numel()) >= _ONEDNN_ROWS
    if torch.is_grad_enabled() or inputs.is_cuda or not (is_large and mkldnn.is_available()):
        return nn.functional.linear(inputs, weight, bias)
    # oneDNN compiles a kernel for each shape, so the rows are padded to one of a few counts.
    rows = nn.functional.pad(inputs.flatten(0, -2), (0, 0, 0, -count % _ONEDNN_ROWS)).to_mkldnn()
    products: Tensor = nn.functional.linear(rows, weight.contiguous(), bias).to_dense()
    return products[:count].view(*inputs.shape[:-1], -1)


class Linear(nn.Linear):
    """Multiplies in bfloat16 where `mixed_products` says so. The outputs are always float32."""

    def forward(self, inputs: Tensor) -> Tensor:
        if not uses_cpu_bfloat16(inputs):
            return affine(inputs, self.weight, self.bias)
        rows = inputs.reshape(-1, self.in_features)
        products = nn.functional.linear(rounded_rows(rows), self.weight.bfloat16())[: len(rows)]
        outputs = products.float().view(*inputs.shape[:-1], self.out_features)
        return outputs if self.bias is None else outputs + self.bias


class WordEmbedding(nn.Embedding):
    """Loads the weights of a smaller vocabulary too: each added row starts as row `stand_in`."""

    def __init__(self, word_count: int, size: int, stand_in: int = UNKNOWN) -> None:
        super().__init__(word_count, size, padding_idx=PADDING)
        self.stand_in = stand_in
        self.register_load_state_dict_pre_hook(self._grow)  # type: ignore[no-untyped-call]

    def learning_rates(self, settings: TrainingSettings) -> dict[Tensor, float]:
        return {self.weight: settings.embedding_learning_rate or settings.learning_rate}

    @staticmethod
    def _grow(module: "WordEmbedding", state: dict[str, Tensor], prefix: str, *_: object) -> None:
        known = state.get(f"{prefix}weight")
        if known is not None and len(known) < module.num_embeddings:
            added = known[module.stand_in].expand(module.num_embeddings - len(known), -1)
            state[f"{prefix}weight"] = torch.cat([known, added])


class Gate(nn.Module):
    """sigmoid(W1 z + b1) * tanh(W2 z + b2), where z joins the inputs."""

    def __init__(self, input_size: int, output_size: int, dropout: float) -> None:
        super().__init__()
        self.dropout = Dropout(dropout)
        self.linear = Linear(input_size, 2 * output_size)

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.gated(self.linear(self.dropout(torch.cat(inputs, dim=-1))))

    @staticmethod
    def gated(products: Tensor) -> Tensor:
        gate, value = products.chunk(2, dim=-1)
        return torch.sigmoid(gate) * torch.tanh(value)


class AdditiveScore(nn.Module):
    """v . tanh(W [query; item]), with the items' half of W applied once, by `keys`."""

    def __init__(self, query_size: int, item_size: int, hidden_size: int) -> None:
        super().__init__()
        self.keys = Linear(item_size, hidden_size, bias=False)
        self.query = Linear(query_size, hidden_size)
        self.vector = nn.Parameter(torch.empty(hidden_size).uniform_(-1, 1) / hidden_size**0.5)

    def forward(self, query: Tensor, keys: Tensor, mask: Tensor) -> Tensor:
        """query [..., size], keys [..., items, hidden], mask [..., items] -> [..., items]."""
        # tanh(x) = 2 sigmoid(2x) - 1, and on a CPU the sigmoid is three times as fast.
        doubled = torch.add(2 * self.query(query).unsqueeze(-2), keys, alpha=2)
        scores: Tensor = doubled.sigmoid_() @ (2 * self.vector) - self.vector.sum()
        return scores.masked_fill(~mask, -torch.inf)


class DotScore(nn.Module):
    """A scaled dot product, in `AdditiveScore`'s place.

    In that score the query cancels out until tanh saturates, which takes long with few labels.
    """

    def __init__(self, query_size: int, item_size: int, hidden_size: int) -> None:
        super().__init__()
        self.keys = Linear(item_size, hidden_size, bias=False)
        self.query = Linear(query_size, hidden_size)

    def forward(self, query: Tensor, keys: Tensor, mask: Tensor) -> Tensor:
        scores: Tensor = (keys * self.query(query).unsqueeze(-2)).sum(dim=-1)
        return scores.div(keys.shape[-1] ** 0.5).masked_fill(~mask, -torch.inf)
