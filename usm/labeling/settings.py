"""What `usm label` is asked to do."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, kw_only=True)
class LabelSettings:
    """Each is the option of the same name. Prices are for a million tokens."""

    endpoint: str
    model: str
    key_variable: str | None
    shots: int
    samples: int
    agree: int
    temperature: float
    reply_tokens: int | None
    reasoning_effort: str | None
    extra_body: dict[str, Any]
    max_requests: int | None
    max_tokens: int | None
    input_price: float | None
    output_price: float | None
    concurrency: int
    timeout: float
    retries: int
    pilot_size: int
