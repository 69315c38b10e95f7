"""Keeps the passwords, keys and signatures in addresses out of all that is stored or printed."""

import re
from typing import Any
from urllib.parse import unquote, unquote_plus, urlsplit

HIDDEN = "REDACTED"

_SECRET = r"[\w.-]*(?:pass|pwd|secret|token|key|sig|credential|auth|odbc_connect)[\w.-]*"
_CREDENTIALS = (
    # A user and password. What follows the colon is a port if it is a number that ends the host.
    (re.compile(r"://[^\s/:]*:(?!\d+(?:[/?\s]|$))[^@\n]*@(?:[^\s/@]*@)*"), "://"),
    (re.compile(r"(https?://)[^\s/]*@"), r"\1"),  # a token in the user's place
)
_WITH_OPTIONS = re.compile(r"([A-Za-z][\w+.-]*)(://[^\s?'\"]*)\?([^\s'\"]*[^\s'\".,:;)])")
# Every web service has its own name for the secret in a link, so only these options are shown.
_PUBLIC = re.compile(r"api-version|dl|download|export|format|output|raw|ref|revision|version", re.I)


def without_credentials(value: Any) -> Any:
    """Clear every address in a text, or in the texts within lists and mappings."""
    if isinstance(value, dict):
        return {without_credentials(key): without_credentials(item) for key, item in value.items()}
    if isinstance(value, list):
        return [without_credentials(item) for item in value]
    if isinstance(value, str) and "://" in value:
        for pattern, replacement in _CREDENTIALS:
            value = pattern.sub(replacement, value)
        return _WITH_OPTIONS.sub(_with_public_options, value)
    return value


def secrets_in(address: str) -> set[str]:
    """Return what `without_credentials` hides of a web address, since a server may quote it."""
    parts = urlsplit(address)
    private = [option for option in parts.query.split("&") if not _is_public(option)]
    secrets = [option.split("=", 1)[-1] for option in private]
    secrets.append(parts.password or parts.username or "")
    return {read(secret) for secret in secrets if secret for read in (str, unquote, unquote_plus)}


def _with_public_options(address: re.Match[str]) -> str:
    scheme, place, query = address.groups()
    options = query.split("&")
    if scheme.lower().endswith(("http", "https")):
        kept = [option if _is_public(option) else _hidden(option) for option in options]
    else:  # a database or a bucket, which takes its secrets from the environment too
        kept = [option for option in options if not re.match(f"{_SECRET}=", option, re.I)]
    return f"{scheme}{place}?{'&'.join(kept)}" if kept else scheme + place


def _is_public(option: str) -> bool:
    return bool(_PUBLIC.fullmatch(option.partition("=")[0]))


def _hidden(option: str) -> str:
    name, equals, value = option.partition("=")
    return f"{name}={HIDDEN}" if equals and value.strip("=") else HIDDEN
