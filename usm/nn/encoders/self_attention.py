"""Self-attention over a recurrent encoder's states, so that a quantity can see the question."""

import torch
from torch import Tensor, nn

from usm.config.settings import SolverSettings
from usm.nn.layers import Dropout, Linear, Packing, attend, is_exporting

# Each head's initial bias towards words with the same stem, in the same clause, and nearby.
_FIRST_BIASES = [[1, 0, 0], [0, 0.5, 0.125], [0, 0, 0.375], [0, 0, 0]]
_HEADS = len(_FIRST_BIASES)
_BIAS_SCALE = 4  # so that Adam's small steps can move a bias far enough


class SelfAttention(nn.Module):
    """Each head learns how much to favour a word's recurrences, its clause and nearby words."""

    def __init__(self, settings: SolverSettings) -> None:
        super().__init__()
        size = settings.hidden_size
        self.blocks = nn.ModuleList(
            _Block(size, settings.dropout) for _ in range(settings.attention_layers)
        )
        self.norm = nn.LayerNorm(size)
        self.pooling = nn.Linear(size, 1, bias=False)

    def forward(self, groups: Tensor, states: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """states [problems, words, size] -> the same, and their weighted mean [problems, size]."""
        relations = _relations(groups)
        padding = torch.zeros_like(mask, dtype=states.dtype).masked_fill(~mask, -torch.inf)
        # All but the attention itself is computed for the real words alone. An exported graph
        # answers batches of like length, where that would save less than it costs.
        packing = Packing(mask.shape, None if is_exporting() else mask)
        words = packing.pack(states)
        for block in self.blocks:
            words = block(words, packing, relations, padding)
        states = packing.unpack(self.norm(words))
        weights = (self.pooling(states).squeeze(2) + padding).softmax(dim=1)
        return states, (weights.unsqueeze(1) @ states).squeeze(1)


class _Block(nn.Module):
    def __init__(self, size: int, dropout: float) -> None:
        super().__init__()
        self.project = nn.Sequential(nn.LayerNorm(size), Linear(size, 3 * size))
        self.output = nn.Sequential(Linear(size, size), Dropout(dropout))
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(size),
            Linear(size, 2 * size),
            nn.ReLU(),
            Linear(2 * size, size),
            Dropout(dropout),
        )
        self.biases = nn.Parameter(torch.tensor(_FIRST_BIASES))

    def forward(
        self, words: Tensor, packing: Packing, relations: Tensor, padding: Tensor
    ) -> Tensor:
        """words [real words, size], padding [problems, words] -> [real words, size]."""
        queries, keys, values = packing.unpack(self.project(words)).chunk(3, dim=2)
        biases = torch.einsum("hr,prqk->phqk", _BIAS_SCALE * self.biases, relations)
        mixed = attend(queries, keys, values, biases + padding[:, None, None], _HEADS)
        attended: Tensor = words + self.output(packing.pack(mixed))
        added: Tensor = self.feed_forward(attended)
        return attended + added


def _relations(groups: Tensor) -> Tensor:
    """Return [problems, 3, words, words]: a shared stem, a shared clause, and -log distance."""
    places = torch.arange(groups.shape[2], device=groups.device)
    distances = (places - places.unsqueeze(1)).abs()
    shared = (groups.unsqueeze(3) == groups.unsqueeze(2)) & (distances > 0)
    nearness = -distances.float().log1p().expand(groups.shape[0], 1, -1, -1)
    return torch.cat([shared.float(), nearness], dim=1)
