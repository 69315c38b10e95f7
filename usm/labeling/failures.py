"""What to do about a request that brought no reply."""

import re
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Literal, NamedTuple

from usm.labeling.settings import LabelSettings

DEFAULT_KEY_VARIABLE = "OPENAI_API_KEY"

_NO_CREDIT = re.compile(r"insufficient_quota|credit balance|insufficient (?:balance|credit)", re.I)
_BAD_KEY = re.compile(r"api[ _]key", re.I)
_BY_THE_MINUTE = re.compile(r"minute|\b[RT]PM\b|rate.limit|throttl|token-limit|allocated", re.I)
_FLAGGED = re.compile(
    r"flagged|moderation|content.(?:filter|policy|management)|inappropriate", re.I
)
_RETRY_DELAY = re.compile(r"retryDelay\W+([0-9.]+)s")
_TOO_LONG = re.compile(r"too (?:large|long|high)|context|exceed|at most|less than|range of", re.I)
_NO_MODEL = re.compile(
    r"model_not_found|(?:unknown|invalid|no such|valid) model"
    r"|\bmodel\b.{0,200}(?:not found|not exist)",
    re.I,
)


class Failure(NamedTuple):
    """The actions are: `retry` after a wait, `slow` all requests down, `resend` at once, `shorten`
    the reply's cap, `skip` this problem, skip a problem that was `flagged`, or `stop` the job.

    `wait` is the seconds that the server asked for.
    """

    action: Literal["retry", "slow", "resend", "shorten", "skip", "flagged", "stop"]
    reason: str
    wait: float = 0


class ErrorResponse(NamedTuple):
    """`said` is the whole body as text, and `message` the explanation in it."""

    status: int
    said: str
    message: str
    retry_after: str = ""


def failure_of(response: ErrorResponse, settings: LabelSettings, *, has_worked: bool) -> Failure:
    """`has_worked` says that this key has had a reply from this model just now."""
    status, said = response.status, response.said
    reason = f"the server answered {status}: {response.message[:300]}".rstrip(": .")
    if status in (400, 403, 422, 451) and (_FLAGGED.search(said) or (status == 403 and has_worked)):
        return Failure("flagged", reason)
    if status in (401, 403) or (status == 400 and _BAD_KEY.search(said)):
        return Failure(
            "stop",
            f"{reason}. The key is wrong or missing, or may not use this model. Put a valid one "
            f"in {settings.key_variable or DEFAULT_KEY_VARIABLE}",
        )
    # Some servers say `insufficient_quota` for a limit by the minute, too.
    is_temporary = status == 429 and (has_worked or _BY_THE_MINUTE.search(said))
    if status == 402 or (_NO_CREDIT.search(said) and not is_temporary):
        return Failure("stop", f"{reason}. Add credit to the account")
    if status in (404, 405) or status < 400 or _NO_MODEL.search(said):
        return Failure(
            "stop",
            f"{reason}. Check that it has the --model {settings.model!r}, and that --endpoint is "
            "its API's own address, which usually ends in /v1",
        )
    if status == 429 and "request too large" in said.lower():  # no wait would let it pass
        return Failure("shorten", reason)
    if status in (408, 409, 425, 429) or status >= 500:
        delay = _RETRY_DELAY.search(said)
        wait = _seconds_to_wait(response.retry_after or (delay[1] if delay else ""))
        return Failure("slow" if status == 429 else "retry", reason, wait)
    return Failure("shorten" if _TOO_LONG.search(said) else "skip", reason)


def _seconds_to_wait(header: str) -> float:
    """`Retry-After` holds seconds or a date."""
    with suppress(ValueError):
        return max(0.0, float(header))  # 0 for NaN, too
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(header).timestamp() - time.time())
    return 0
