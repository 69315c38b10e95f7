"""The one function that names stages, runs and a sweep's cells after all that decides them."""

from typing import TypeVar

from usm.config.settings import Section
from usm.data.text.reading_options import REVISION as READER_REVISION
from usm.hashing import fingerprint

AnySection = TypeVar("AnySection", bound=Section)

REVISIONS = {
    "features": 3,
    "phrases": 1,
    "symbols": 2,
    "search": 3,
    "wrong_keys": 2,
    "pretraining": 1,
    "teacher": 2,
    "prior": 1,
    "paraphraser": 2,
    "validation": 4,
    "scores": 4,
    "valid_scores": 4,
    "student": 4,
    "control": 1,
    "test": 4,
    "run": 1,
    "cell": 1,
}
"""Raise a stage's revision when the same key would give another result, as after a change to its
code or to a default that it reads."""


def key(kind: str, *inputs: object) -> str:
    """Settings count only where they differ from their defaults, so a new one changes no key."""
    values = [
        value.model_dump(exclude_defaults=True) if isinstance(value, Section) else value
        for value in inputs
    ]
    return f"{kind}-{fingerprint(REVISIONS[kind], READER_REVISION, *values)}"


def without(section: AnySection, *names: str) -> AnySection:
    """Put these settings back to their defaults, which takes them out of a key."""
    defaults = type(section)()
    return section.model_copy(update={name: getattr(defaults, name) for name in names})
