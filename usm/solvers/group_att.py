"""Group-ATT (Li et al., 2019): attention heads that each look at their own part of the text."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor, nn

from usm.config.settings import SolverSettings
from usm.data.text.problem import Problem
from usm.data.text.question import clause_numbers
from usm.nn.decoders.lstm import LSTMDecoder
from usm.nn.encoder_decoder import EncoderDecoder
from usm.nn.encoders.words import Encoding, RecurrentEncoder
from usm.nn.layers import padded
from usm.nn.transformer import HEADS, TransformerBlock
from usm.nn.vocabulary import Vocabulary


class GroupAttention(EncoderDecoder):
    notation = "postfix"

    def __init__(self, settings: SolverSettings, vocabulary: Vocabulary) -> None:
        super().__init__(settings, vocabulary)
        self.encoder = _GroupEncoder(settings, vocabulary)
        self.decoder = LSTMDecoder(settings, vocabulary, "postfix", attends=True)


def group_masks(spans: Tensor) -> Tensor:
    """spans [problems, words], -1 for padding -> who sees whom: [problems, 4, words, words].

    A word sees, by group: every word; its own span; the other spans on its side of the divide
    between the question and the rest; and the spans across that divide.
    """
    is_question = spans == spans.max(dim=1, keepdim=True).values
    same = spans.unsqueeze(2) == spans.unsqueeze(1)
    across = is_question.unsqueeze(2) != is_question.unsqueeze(1)
    masks = torch.stack([torch.ones_like(same), same, ~same & ~across, across], dim=1)
    masks = masks & (spans >= 0)[:, None, None]
    itself = torch.eye(spans.shape[1], dtype=torch.bool, device=spans.device)
    sees_nothing = ~masks.any(dim=3, keepdim=True)
    return masks | (itself & sees_nothing)


class _GroupEncoder(nn.Module):
    def __init__(self, settings: SolverSettings, vocabulary: Vocabulary) -> None:
        super().__init__()
        halved = settings.model_copy(update={"hidden_size": settings.hidden_size // 2})
        self.recurrent = RecurrentEncoder(halved, vocabulary, "lstm", side_by_side=True)
        self.block = TransformerBlock(settings.hidden_size, settings.dropout)
        self.norm = nn.LayerNorm(settings.hidden_size)

    def forward(self, problems: Sequence[Problem]) -> Encoding:
        encoding: Encoding = self.recurrent(problems)
        spans = padded(list(map(clause_numbers, problems)), encoding.mask.device, fill=-1)
        masks = group_masks(spans).repeat_interleave(HEADS // 4, dim=1)
        return replace(encoding, states=self.norm(self.block(encoding.states, masks)))
