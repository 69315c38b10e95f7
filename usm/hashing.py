"""Hashes of plain values, for naming stages and for seeds that do not depend on call order."""

import hashlib
import json


def fingerprint(*parts: object) -> str:
    """Hash values that JSON can hold; any other is hashed by its `str`."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:16]


def derive_seed(*parts: object) -> int:
    return int(fingerprint(*parts), 16) >> 1
