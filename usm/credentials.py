"""Keeps the passwords in addresses out of all that is stored or printed."""

import re
from typing import Any

_SECRET_OPTIONS = "password|passwd|pwd|secret|secret_key|token|access_token|sig|odbc_connect"
_CREDENTIALS = (
    # A user and password. What follows the colon is a port if it is a number that ends the host.
    (re.compile(r"://[^\s/:]*:(?!\d+(?:[/?\s]|$))[^@\n]*@(?:[^\s/@]*@)*"), "://"),
    (re.compile(r"(https?://)[^\s/]*@"), r"\1"),  # a token in the user's place
    (re.compile(rf"(?i)(?<=[?&])(?:{_SECRET_OPTIONS})=[^&\s'\"]*&"), ""),
    (re.compile(rf"(?i)[?&](?:{_SECRET_OPTIONS})=[^&\s'\"]*"), ""),
)


def without_credentials(value: Any) -> Any:
    """Clear every address in a text, or in the texts within lists and mappings."""
    if isinstance(value, dict):
        return {key: without_credentials(each) for key, each in value.items()}
    if isinstance(value, list):
        return [without_credentials(each) for each in value]
    if isinstance(value, str) and "://" in value:
        for pattern, replacement in _CREDENTIALS:
            value = pattern.sub(replacement, value)
    return value
