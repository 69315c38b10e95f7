"""The names under which stages, runs and a sweep's cells are found again, in any later release."""

from collections.abc import Collection
from typing import Any

from usm.config.settings import AddedLater, Section
from usm.hashing import fingerprint

_FIRST_REVISION = "0.1.0"  # how stored keys spell it; it does not follow the package's version


def keyed(section: Section, *, without: Collection[str] = ()) -> dict[str, Any]:
    """Return the settings as they enter a key. `without` has dotted names within the section.

    A setting that was added later stays out while it has the value that earlier releases implied.
    """
    values = section.model_dump()
    for name, field in type(section).model_fields.items():
        if name in without or AddedLater(values[name]) in field.metadata:
            del values[name]
        elif isinstance(inner := getattr(section, name), Section):
            within = [key.partition(".")[2] for key in without if key.startswith(f"{name}.")]
            values[name] = keyed(inner, without=within)
    return values


def stage_name(kind: str, *inputs: object, revision: int = 1) -> str:
    """Raise a stage's `revision` when the same inputs come to give another result."""
    return f"{kind}-{fingerprint(_FIRST_REVISION if revision == 1 else revision, *inputs)}"
