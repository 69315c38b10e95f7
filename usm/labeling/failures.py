"""What to do about a request that brought no reply."""

import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Literal, NamedTuple

from usm.labeling.settings import LabelSettings

DEFAULT_KEY_VARIABLE = "OPENAI_API_KEY"

_NO_CREDIT = re.compile(r"insufficient_quota|credit balance|insufficient (?:balance|credit)", re.I)
_BAD_KEY = re.compile(r"api[ _]key", re.I)
_NO_MODEL = re.compile(
    r"model_not_found|(?:unknown|invalid|no such|valid) model"
    r"|\bmodel\b.{0,200}(?:not found|not exist)",
    re.I,
)


class Failure(NamedTuple):
    """`retry` after a wait, `resend` at once, `skip` this problem, or `stop` altogether.

    `wait` is the seconds that the server asked for.
    """

    action: Literal["retry", "resend", "skip", "stop"]
    reason: str
    wait: float | None = None


def failure_of(
    status: int, said: str, headers: Mapping[str, str], settings: LabelSettings
) -> Failure:
    reason = f"the server answered {status}: {said[:300]}".rstrip(": .")
    if status in (401, 403) or (status == 400 and _BAD_KEY.search(said)):
        # Its words stay out, since servers quote parts of the key.
        return Failure(
            "stop",
            f"the server answered {status}: the key is wrong or missing, or may not use this "
            f"model. Put a valid one in {settings.key_variable or DEFAULT_KEY_VARIABLE}",
        )
    if status == 402 or _NO_CREDIT.search(said):
        return Failure("stop", f"{reason}. Add credit to the account")
    if status in (404, 405) or status < 400 or _NO_MODEL.search(said):
        return Failure(
            "stop",
            f"{reason}. Check that it has the --model {settings.model!r}, and that --endpoint is "
            "its API's own address, which usually ends in /v1",
        )
    if status in (408, 409, 425, 429) or status >= 500:
        return Failure("retry", reason, _seconds_to_wait(headers.get("retry-after", "")))
    return Failure("skip", reason)


def _seconds_to_wait(header: str) -> float | None:
    """`Retry-After` holds seconds or a date."""
    with suppress(ValueError):
        return None if math.isnan(seconds := float(header)) else max(0.0, seconds)
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(header).timestamp() - time.time())
    return None
