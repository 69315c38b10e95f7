"""Runs BERT's layers under any attention mask, and on top of earlier tokens' keys and values."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from usm.nn.layers import Packing, attend
from usm.nn.precision import backbone_precision


def run_layers(
    bert: Any,
    embedded: Tensor,
    positions: Tensor,
    segments: Tensor,
    mask: Tensor,
    cache: Sequence[Tensor] = (),
    is_real: Tensor | None = None,
) -> tuple[Tensor, list[Tensor]]:
    """Return the new tokens' states, and the cache with their keys and values appended.

    embedded [rows, new, width]; positions and segments [rows, new]; mask [rows, new, cached + new],
    true where a token sees another; cache: for each layer [rows, cached, 2 width].

    Where `is_real` [rows, new] is false, the states are zeros. Such padding is nearly half of a
    batch's tokens, and all layers but the attention skip it.
    """
    config, grown = bert.config, []
    dropout = config.attention_probs_dropout_prob if bert.training else 0.0
    packing = Packing(positions.shape, is_real)
    with backbone_precision(embedded):
        hidden = packing.pack(
            bert.embeddings(inputs_embeds=embedded, position_ids=positions, token_type_ids=segments)
        )
        for depth, layer in enumerate(bert.encoder.layer):
            heads = layer.attention.self
            both = packing.unpack(torch.cat([heads.key(hidden), heads.value(hidden)], dim=1))
            grown.append(torch.cat([cache[depth], both], dim=1) if cache else both)
            keys, values = grown[-1].chunk(2, dim=2)
            queries = packing.unpack(heads.query(hidden))
            mixed = attend(
                queries, keys, values, mask.unsqueeze(1), config.num_attention_heads, dropout
            )
            hidden = layer.attention.output(packing.pack(mixed), hidden)
            hidden = layer.output(layer.intermediate(hidden), hidden)
    return packing.unpack(hidden.float()), grown


def read_sources(bert: Any, embedded: Tensor, is_real: Tensor) -> tuple[Tensor, list[Tensor]]:
    """Run BERT in its usual way, in which every real token sees every other."""
    positions = torch.arange(is_real.shape[1], device=is_real.device).expand_as(is_real)
    segments = torch.zeros_like(positions)
    return run_layers(bert, embedded, positions, segments, is_real.unsqueeze(1), is_real=is_real)
