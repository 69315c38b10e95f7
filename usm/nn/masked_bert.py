"""Runs BERT's layers under any attention mask, and on top of earlier tokens' keys and values."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from usm.nn.backbone import mixed_precision
from usm.nn.layers import attend


def run_layers(
    bert: Any,
    embedded: Tensor,
    positions: Tensor,
    segments: Tensor,
    mask: Tensor,
    cache: Sequence[Tensor] = (),
) -> tuple[Tensor, list[Tensor]]:
    """Return the new tokens' states, and the cache with their keys and values appended.

    embedded [rows, new, width]; positions and segments [rows, new]; mask [rows, new, cached + new],
    true where a token sees another; cache: for each layer [rows, cached, 2 width].
    """
    config, grown = bert.config, []
    dropout = config.attention_probs_dropout_prob if bert.training else 0.0
    with mixed_precision(embedded):
        hidden = bert.embeddings(
            inputs_embeds=embedded, position_ids=positions, token_type_ids=segments
        )
        for depth, layer in enumerate(bert.encoder.layer):
            heads = layer.attention.self
            both = torch.cat([heads.key(hidden), heads.value(hidden)], dim=2)
            grown.append(torch.cat([cache[depth], both], dim=1) if cache else both)
            keys, values = grown[-1].chunk(2, dim=2)
            mixed = attend(
                heads.query(hidden),
                keys,
                values,
                mask.unsqueeze(1),
                config.num_attention_heads,
                dropout,
            )
            hidden = layer.attention.output(mixed, hidden)
            hidden = layer.output(layer.intermediate(hidden), hidden)
    return hidden.float(), grown
