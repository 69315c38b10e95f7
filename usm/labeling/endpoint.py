"""One request to an OpenAI-compatible server. The client's own retries would escape the limits."""

import asyncio
import os
import re
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import openai
from pydantic import BaseModel, NonNegativeInt, ValidationError

from usm.credentials import secrets_in, without_credentials
from usm.errors import SettingsError
from usm.labeling.failures import DEFAULT_KEY_VARIABLE, Failure, failure_of
from usm.labeling.replies import Reply
from usm.labeling.settings import LabelSettings
from usm.labeling.usage import Usage

_TOO_LONG = re.compile(r"too (?:large|long)|context|exceed", re.I)
_SHORTEST_REAL_KEY = 6  # blanking a dummy such as "1" would spoil the replies


class Exchange(NamedTuple):
    """`used` is None where the server may have charged, and did not say how much."""

    result: Reply | Failure
    used: Usage | None = None


class _Part(BaseModel):
    text: str = ""


class _Message(BaseModel):
    content: str | list[_Part] | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Counts(BaseModel):
    prompt_tokens: NonNegativeInt | None = None
    completion_tokens: NonNegativeInt | None = None
    total_tokens: NonNegativeInt | None = None


class _Completion(BaseModel):
    """The client checks nothing of what a server sends."""

    choices: list[_Choice] | None = None
    usage: _Counts | None = None


class Endpoint:
    def __init__(self, settings: LabelSettings) -> None:
        _check_address(settings.endpoint)
        self._settings, self._key = settings, _read_key(settings.key_variable)
        # Servers that know one name alone ignore the newer one, and refuse the older one aloud.
        self._cap = "max_tokens"
        self._refused: set[str] = set()
        self._has_answered = False

    def connect(self) -> openai.AsyncOpenAI:
        return openai.AsyncOpenAI(
            base_url=self._settings.endpoint,
            api_key=self._key or "none",
            max_retries=0,
            timeout=None,  # `ask` limits the whole exchange, where this limits each read
            http_client=openai.DefaultAsyncHttpxClient(follow_redirects=False),
        )

    async def ask(
        self, client: openai.AsyncOpenAI, messages: list[dict[str, str]], seed: int, cap: int
    ) -> Exchange:
        """Ask for one sample, since some servers ignore `n`."""
        settings = self._settings
        wishes = {"seed": seed, "temperature": settings.temperature}
        body = {"model": settings.model, "messages": messages, self._cap: cap}
        body |= {name: value for name, value in wishes.items() if name not in self._refused}
        try:
            async with asyncio.timeout(settings.timeout):
                content = await client.post("/chat/completions", body=body, cast_to=bytes)
        except (TimeoutError, openai.APITimeoutError):
            return Exchange(Failure("retry", f"no reply came in --timeout {settings.timeout:g} s"))
        except openai.APIConnectionError as error:
            return self._lost(error)
        except openai.APIStatusError as error:
            return self._refusal(error, body)
        self._has_answered = True
        return self._read(content)

    def _read(self, content: bytes) -> Exchange:
        try:
            completion = _Completion.model_validate_json(content)
        except ValidationError:
            completion = _Completion()
        counts, used = completion.usage or _Counts(), None
        if counts.prompt_tokens and counts.completion_tokens is not None:
            # Some count a model's reasoning in the total alone.
            rest = (counts.total_tokens or 0) - counts.prompt_tokens
            used = Usage(1, counts.prompt_tokens, max(counts.completion_tokens, rest))
        if not completion.choices:
            return Exchange(Failure("retry", "the server's answer was no chat completion"), used)
        choice = completion.choices[0]
        said = choice.message.content or ""
        text = said if isinstance(said, str) else "".join(part.text for part in said)
        return Exchange(Reply(self._without_key(text), choice.finish_reason == "length"), used)

    def _lost(self, error: openai.APIConnectionError) -> Exchange:
        # By name: the HTTP library is the client's own choice.
        if type(error.__cause__).__name__ != "ConnectError":
            return Exchange(Failure("retry", "the connection broke"))
        reason = self._without_key(
            f"cannot connect to {self._settings.endpoint} ({error.__cause__})"
        )
        if self._has_answered:  # it may be restarting
            return Exchange(Failure("retry", reason), Usage())
        return Exchange(Failure("stop", f"{reason}. Start the server, or mend --endpoint"), Usage())

    def _refusal(self, error: openai.APIStatusError, body: dict[str, Any]) -> Exchange:
        self._has_answered = True
        status, said = error.status_code, " ".join(self._without_key(str(error.body or "")).split())
        failure = failure_of(status, said, error.response.headers, self._settings)
        if failure.action == "skip" and not _TOO_LONG.search(said) and self._adapt(said, body):
            failure = Failure("resend", failure.reason)
        may_have_worked = status >= 500 and status not in (503, 529)
        return Exchange(failure, None if may_have_worked else Usage(1))

    def _adapt(self, said: str, body: dict[str, Any]) -> bool:
        """Give up one field that the server complains of. The cap on a reply always stays."""
        named = (name for name in ("max_tokens", "seed", "temperature") if name in body)
        field = next((name for name in named if name in said), None)
        if field == "max_tokens" or ("max_tokens" in body and "max_completion_tokens" in said):
            self._cap = "max_completion_tokens"
            return True
        self._refused |= {field} if field else set()
        return field is not None

    def _without_key(self, text: str) -> str:
        text = str(without_credentials(text))
        for secret in sorted({self._key, *secrets_in(self._settings.endpoint)}, key=len)[::-1]:
            text = text.replace(secret, "[key]") if len(secret) >= _SHORTEST_REAL_KEY else text
        return text


def _check_address(address: str) -> None:
    try:
        parts = urlsplit(address)
        is_sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_sound = False
    if not is_sound:
        raise SettingsError(f"--endpoint {address}: give an address such as http://HOST:PORT/v1.")


def _read_key(variable: str | None) -> str:
    key = os.environ.get(variable or DEFAULT_KEY_VARIABLE, "").strip()
    if variable and not key:
        # Its value stays out of the message: it may be the key itself.
        raise SettingsError("--key-variable names no variable that is set. Export the key first.")
    if not (key.isascii() and key.isprintable()):
        raise SettingsError(
            f"{variable or DEFAULT_KEY_VARIABLE} has characters that no key has. Set it again."
        )
    return key
