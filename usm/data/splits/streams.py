"""What is learned from besides the user's labels and pool. None of it is ever scored on."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from usm.config.settings import DataSettings
from usm.data.augmentation.variants import variants
from usm.data.corpora.story_corpus import story_examples
from usm.data.rows.row import Row
from usm.data.splits.sources import Sources, in_role
from usm.data.text.problem import Example, Language
from usm.data.text.twins import twin_keys
from usm.equations.tree import Operation, unknowns_in, walk
from usm.errors import DataError
from usm.hashing import derive_seed, fingerprint

Streams = dict[str, list[Example]]
"""By name: `auxiliary`, `generated` and `variant`."""

_TWINS = "twins of validation or test problems"
_HIDDEN_TWINS = "twins of problems whose labels data.label_ratio hides"


class Barred(NamedTuple):
    """The twin keys of the problems whose labels a file from elsewhere must not give away.

    `held_out` are masked keys of the validation and test problems, and `hidden` of those whose
    labels `data.label_ratio` hides. `labeled` are exact keys of those that calibration holds out.
    """

    held_out: Collection[int]
    hidden: Collection[int]
    labeled: Collection[int]


def gather_streams(
    sources: Sources,
    labeled: Sequence[Example],
    barred: Barred,
    language: Language,
    settings: DataSettings,
    seed: int,
) -> tuple[Streams, list[str]]:
    """Return the streams that have problems, and notes."""
    streams: Streams = {}
    notes = []
    for source in in_role(sources, "auxiliary"):
        causes = [_cause(row, barred, language, settings) for row in source.rows]
        kept = [
            Example(row.problem, row.equation)
            for row, cause in zip(source.rows, causes, strict=True)
            if row.problem and row.equation and not cause
        ]
        left_out = Counter(filter(None, causes))
        left_out["without a usable equation"] = source.tally.counts["read"] - len(source.rows)
        if not kept:
            raise DataError(
                f"data.auxiliary: nothing in {source.name} can be learned from"
                f"{_listed(left_out)}. Name a labeled file in your problems' language."
            )
        streams["auxiliary"] = [*streams.get("auxiliary", ()), *kept]
        notes.append(f"{source.name}: {len(kept):,} auxiliary problems{_listed(left_out)}.")
    made = {
        ("generated", "problems of usm's corpus"): story_examples(settings.generated, language),
        ("variant", "variants of the labeled problems"): variants_of(labeled, settings, seed),
    }
    for (name, title), examples in made.items():
        kept = [
            example
            for example in examples
            if twin_keys(example.problem).masked not in barred.held_out
        ]
        if kept:
            streams[name] = kept
        if examples or (name == "variant" and settings.variants and labeled):
            notes.append(f"{len(kept):,} {title}{_listed({_TWINS: len(examples) - len(kept)})}.")
    return streams, notes


def variants_of(labeled: Sequence[Example], settings: DataSettings, seed: int) -> list[Example]:
    """A problem's variants are the same whichever others are labeled."""
    seed = derive_seed(seed, "variants")
    return variants(labeled, settings.variants, settings.variant_kinds, seed)


def streams_fingerprint(streams: Streams) -> str | None:
    contents = {
        name: fingerprint([(example.problem.text, example.equation) for example in examples])
        for name, examples in streams.items()
    }
    return fingerprint(contents) if contents else None


def _cause(row: Row, barred: Barred, language: Language, settings: DataSettings) -> str | None:
    """Say why an auxiliary row is left out, if it is."""
    assert row.problem and row.equation
    keys = twin_keys(row.problem)
    if keys.masked in barred.held_out:
        return _TWINS
    if keys.masked in barred.hidden:
        return _HIDDEN_TWINS
    if keys.exact in barred.labeled:
        return "copies of your labeled problems"
    if row.problem.language != language:
        return "in another language"
    if row.disagrees:
        return "whose equation misses their answer"
    operators = sum(isinstance(node, Operation) for node in walk(row.equation))
    if operators > settings.auxiliary_operators and not unknowns_in(row.equation):
        return f"with more than data.auxiliary_operators={settings.auxiliary_operators}"
    return None


def _listed(left_out: Mapping[str, int]) -> str:
    counts = ", ".join(f"{count:,} {cause}" for cause, count in left_out.items() if count)
    return counts and f" (left out: {counts})"
