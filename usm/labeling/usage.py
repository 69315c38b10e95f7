"""Requests and tokens, and what they cost."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any

from usm.labeling.settings import LabelSettings


@dataclass(frozen=True, slots=True)
class Usage:
    requests: int = 0
    input_tokens: int = 0
    output_tokens: int = 0

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: Usage) -> Usage:
        return Usage(
            self.requests + other.requests,
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
        )

    def __sub__(self, other: Usage) -> Usage:
        return self + other * -1

    def __mul__(self, factor: float) -> Usage:
        parts = (self.requests, self.input_tokens, self.output_tokens)
        return Usage(*(round(part * factor) for part in parts))

    def priced(self, settings: LabelSettings) -> dict[str, Any]:
        cost = None
        if settings.input_price is not None and settings.output_price is not None:
            cost = self.input_tokens * settings.input_price / 1e6
            cost += self.output_tokens * settings.output_price / 1e6
        return asdict(self) | {"tokens": self.tokens, "cost": cost}
