"""Sends one request to an OpenAI-compatible server, and reads its response."""

import asyncio
import json
import os
import re
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlsplit

import openai
from pydantic import BaseModel, NonNegativeInt, ValidationError

from usm.credentials import secrets_in, without_credentials
from usm.errors import SettingsError
from usm.labeling.failures import DEFAULT_KEY_VARIABLE, ErrorResponse, Failure, failure_of
from usm.labeling.replies import Reply
from usm.labeling.settings import LabelSettings
from usm.labeling.usage import Usage

_PATH = "/chat/completions"
_RESERVED_FIELDS = {"messages", "model", "n", "stream", "max_tokens", "max_completion_tokens"}
_FILTERED = re.compile("filter|safety|sensitive|recitation|refusal|prohibited")
_FAILED = re.compile("error|abort|cancel|resource")
_RAN_OUT = re.compile(r"limit was reached|higher max_(?:completion_)?tokens", re.I)
_NO_SYSTEM = re.compile(
    r"system\W+(?:role|message|prompt)|support\W+system|developer instruction|must alternate", re.I
)
_SHORTEST_REAL_KEY = 6  # blanking a dummy such as "1" would spoil the replies


class Exchange(NamedTuple):
    """`used` is None where the server may have charged, and did not say how much."""

    result: Reply | Failure
    used: Usage | None = None


class _Part(BaseModel):
    text: str = ""


class _Message(BaseModel):
    content: str | list[_Part] | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None


class _Choice(BaseModel):
    message: _Message = _Message()
    error: Any = None
    finish_reason: str | None = None


class _Counts(BaseModel):
    prompt_tokens: NonNegativeInt | None = None
    completion_tokens: NonNegativeInt | None = None
    total_tokens: NonNegativeInt | None = None


class _Completion(BaseModel):
    """A response body. It is validated here, since the OpenAI client validates nothing."""

    choices: list[_Choice] | None = None
    usage: _Counts | None = None
    error: Any = None


class Endpoint:
    def __init__(self, settings: LabelSettings) -> None:
        _check_address(settings.endpoint)
        self.settings, self._key = settings, _read_key(settings.key_variable)
        # Start with the older name: new servers refuse it, but old ones ignore the newer name.
        self._cap_field = "max_tokens"
        self._refused: set[str] = set()  # fields, and the role `system`
        self._extra = _parse_extra_body(settings.extra_body)
        if settings.reasoning_effort:
            self._extra["reasoning_effort"] = settings.reasoning_effort
        self._has_answered = self._has_worked = False

    def connect(self) -> openai.AsyncOpenAI:
        """Return the client that `ask` uses. Enter it in the event loop, which then closes it."""
        address = urlsplit(self.settings.endpoint)
        query = dict(parse_qsl(address.query))
        path = address.path.rstrip("/").removesuffix(_PATH)
        is_azure = "api-version" in query or str(address.hostname).endswith(".azure.com")
        self._client = openai.AsyncOpenAI(
            base_url=address._replace(path=path, query="").geturl(),
            default_query=query,
            default_headers={"api-key": self._key} if is_azure else None,
            api_key=self._key or "none",
            max_retries=0,  # the client's retries would escape the budget
            timeout=None,  # this would time each read; `ask` times the whole exchange
            http_client=openai.DefaultAsyncHttpxClient(follow_redirects=False),
        )
        return self._client

    async def ask(self, messages: list[dict[str, str]], seed: int, cap: int) -> Exchange:
        """Ask for one sample, since some servers ignore `n`."""
        settings = self.settings
        if "system" in self._refused:
            system, first, *rest = messages
            messages = [first | {"content": f"{system['content']}\n\n{first['content']}"}, *rest]
        optional = {"seed": seed, "temperature": settings.temperature}
        body: dict[str, Any] = {"model": settings.model, "messages": messages, self._cap_field: cap}
        body |= {name: value for name, value in optional.items() if name not in self._refused}
        body |= self._extra
        try:
            async with asyncio.timeout(settings.timeout):
                content = await self._client.post(_PATH, body=body, cast_to=bytes)
        except (TimeoutError, openai.APITimeoutError):
            return Exchange(Failure("retry", f"no reply came in --timeout {settings.timeout:g} s"))
        except openai.APIConnectionError as error:
            return self._connection_failure(error)
        except openai.APIStatusError as error:
            retry_after = error.response.headers.get("retry-after", "")
            return self._error_result(error.status_code, error.body, body, retry_after)
        self._has_answered = True
        return self._read(content, body)

    def _read(self, content: bytes, body: dict[str, Any]) -> Exchange:
        try:
            completion = _Completion.model_validate_json(content)
        except ValidationError:
            completion = _Completion()
        counts, used = completion.usage or _Counts(), None
        if counts.prompt_tokens and counts.completion_tokens is not None:
            # Some servers count a model's reasoning in the total alone.
            rest = (counts.total_tokens or 0) - counts.prompt_tokens
            used = Usage(1, counts.prompt_tokens, max(counts.completion_tokens, rest))
        choice = completion.choices[0] if completion.choices else None
        if error := completion.error or (choice and choice.error):
            code = str(error.get("code") if isinstance(error, dict) else "")
            status = int(code) if re.fullmatch("[45][0-9]{2}", code) else 502
            return Exchange(self._error_result(status, error, body).result, used)
        if choice is None:
            return Exchange(Failure("retry", "the server's answer was no chat completion"), used)
        return Exchange(self._reply(choice), used)

    def _reply(self, choice: _Choice) -> Reply | Failure:
        """A reply that an error or a filter ended is a failure, even if its text looks whole."""
        said, ending = choice.message.content or "", (choice.finish_reason or "").lower()
        text = said if isinstance(said, str) else "".join(part.text for part in said)
        is_cut_off = ending in ("length", "max_tokens", "model_length")
        if _FILTERED.search(ending) or _FAILED.search(ending):
            reason = f"the server ended its reply with {ending[:40]!r}"
            return Failure("flagged" if _FILTERED.search(ending) else "retry", reason)
        if not (text.strip() or is_cut_off):
            text = choice.message.reasoning_content or choice.message.reasoning or ""
        if not (text.strip() or is_cut_off):
            return Failure("retry", "the server's reply was empty")
        self._has_worked = True
        return Reply(self._without_key(text), is_cut_off)

    def _connection_failure(self, error: openai.APIConnectionError) -> Exchange:
        # Compared by name, since the client decides which HTTP library it uses.
        if type(error.__cause__).__name__ != "ConnectError":
            return Exchange(Failure("retry", "the connection broke"))
        reason = self._without_key(
            f"cannot connect to {self.settings.endpoint} ({error.__cause__})"
        )
        if self._has_answered:  # it may be restarting
            return Exchange(Failure("retry", reason), Usage())
        return Exchange(Failure("stop", f"{reason}. Start the server, or mend --endpoint"), Usage())

    def _error_result(
        self, status: int, error: object, body: dict[str, Any], retry_after: str = ""
    ) -> Exchange:
        self._has_answered = True
        said, message = self._quoted(error), self._quoted(_message_in(error))
        if status == 400 and _RAN_OUT.search(said):
            return Exchange(Reply("", is_cut_off=True))
        response = ErrorResponse(status, said, message, retry_after)
        failure = failure_of(response, self.settings, has_worked=self._has_worked)
        if (failure.action == "skip" or status == 500) and self._adapt(said, body):
            failure = Failure("resend", failure.reason)
        may_be_charged = status >= 500 and status not in (503, 529)
        return Exchange(failure, None if may_be_charged else Usage(1))

    def _adapt(self, said: str, body: dict[str, Any]) -> bool:
        """Change one thing that the server complains of, if any. The token cap is never dropped."""
        optional = (name for name in ("seed", "temperature") if name in body.keys() - self._extra)
        if "max_tokens" in body and re.search("max_(?:completion_)?tokens", said):
            self._cap_field = "max_completion_tokens"
        elif field := next((name for name in optional if name in said), None):
            self._refused.add(field)
        elif body["messages"][0]["role"] == "system" and _NO_SYSTEM.search(said):
            self._refused.add("system")
        elif "enable_thinking" in said and "enable_thinking" not in body:
            self._extra["enable_thinking"] = False
        else:
            return False
        return True

    def _quoted(self, error: object) -> str:
        """Return an error's text without the API key, of which servers may quote just the ends."""
        ends = (self._key[:6], self._key[-4:]) if len(self._key) >= _SHORTEST_REAL_KEY else ()
        words = self._without_key(str(error or "")).split()
        return " ".join(
            "[key]" if any(part in word for part in ("***", *ends)) else word for word in words
        )

    def _without_key(self, text: str) -> str:
        text = str(without_credentials(text))
        for secret in sorted(
            {self._key, *secrets_in(self.settings.endpoint)}, key=len, reverse=True
        ):
            text = text.replace(secret, "[key]") if len(secret) >= _SHORTEST_REAL_KEY else text
        return text


def _message_in(error: object) -> object:
    for _ in range(3):
        if isinstance(error, list) and error:
            error = error[0]
        if isinstance(error, dict):
            error = error.get("message") or error.get("error") or error.get("detail") or error
    return error


def _parse_extra_body(text: str | None) -> dict[str, Any]:
    try:
        body = json.loads(text or "{}")
    except ValueError:
        body = None
    if not isinstance(body, dict):
        raise SettingsError("""--extra-body takes a JSON object, such as '{"top_p": 0.9}'.""")
    if reserved := sorted(_RESERVED_FIELDS.intersection(body)):
        raise SettingsError(
            f"--extra-body cannot set {reserved[0]}, which the limits rely on. Remove it."
        )
    return body


def _check_address(address: str) -> None:
    try:
        parts = urlsplit(address)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid:
        raise SettingsError(f"--endpoint {address}: give an address such as http://HOST:PORT/v1.")


def _read_key(variable: str | None) -> str:
    key = os.environ.get(variable or DEFAULT_KEY_VARIABLE, "").strip()
    if variable and not key:
        # The message leaves the name out, in case the user gave the key itself.
        raise SettingsError("--key-variable names no variable that is set. Export the key first.")
    if not (key.isascii() and key.isprintable()):
        raise SettingsError(
            f"{variable or DEFAULT_KEY_VARIABLE} has characters that no key has. Set it again."
        )
    return key
