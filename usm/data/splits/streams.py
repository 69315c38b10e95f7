"""What is learned from besides the user's labels and pool. None of it is ever scored on."""

from collections import Counter
from collections.abc import Mapping, Sequence

from usm.config.settings import DataSettings
from usm.data.augmentation.variants import variants
from usm.data.corpora.story_corpus import story_examples
from usm.data.rows.row import Row
from usm.data.splits.pool import exact_keys
from usm.data.splits.sources import Sources, in_role
from usm.data.splits.training_data import examples_of
from usm.data.text.problem import Example, Language
from usm.data.text.twins import twin_keys
from usm.equations.tree import Operation, unknowns_in, walk
from usm.errors import DataError
from usm.hashing import derive_seed, fingerprint

Streams = dict[str, list[Example]]

_TWINS = "twins of validation or test problems"


def barred_rows(held_out: list[Row], hidden: list[Row], crossed: list[Row]) -> dict[int, str]:
    """Return the twin keys of the problems whose labels no stream may give away, each with why.

    A fold holds out the `crossed` rows, so only their exact copies are barred.
    """
    barred = dict.fromkeys(exact_keys(crossed), "copies of your labeled problems")
    causes = ("twins of problems whose labels data.label_ratio hides", _TWINS)
    for rows, cause in zip((hidden, held_out), causes, strict=True):
        barred |= {row.twin_keys.masked: cause for row in rows if row.problem}
    return barred


def gather_streams(
    sources: Sources,
    rows: list[Row],
    barred: Mapping[int, str],
    language: Language,
    settings: DataSettings,
    seed: int,
) -> tuple[Streams, list[str]]:
    """Return the streams that have problems, and notes."""
    streams: Streams = {}
    notes, labeled = [], examples_of(rows)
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
            if barred.get(twin_keys(example.problem).masked) != _TWINS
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


def _cause(
    row: Row, barred: Mapping[int, str], language: Language, settings: DataSettings
) -> str | None:
    """Say why an auxiliary row is left out, if it is."""
    assert row.problem and row.equation
    if cause := barred.get(row.twin_keys.masked) or barred.get(row.twin_keys.exact):
        return cause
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
