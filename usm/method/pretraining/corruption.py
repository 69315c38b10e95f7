"""Makes a pretraining example of a problem: UniLM's four masks and StructBERT's two objectives."""

import random
from collections.abc import Sequence
from typing import Literal, NamedTuple

import torch
from torch import Tensor

from usm.config.settings import PretrainingSettings

Mode = Literal["bidirectional", "sequence_to_sequence", "left_to_right", "right_to_left"]
Clauses = tuple[tuple[int, ...], ...]

IGNORED = -100
NEXT, PREVIOUS, UNRELATED = range(3)

_MODES: dict[Mode, int] = {
    "bidirectional": 2,
    "sequence_to_sequence": 2,
    "left_to_right": 1,
    "right_to_left": 1,
}
_MASKED_SHARE, _SHUFFLED_SHARE = 0.15, 0.05


class Special(NamedTuple):
    cls: int
    sep: int
    mask: int
    vocabulary_size: int


class Sample(NamedTuple):
    """`labels` holds the token to predict at each position, and `relation` that of the segments."""

    mode: Mode
    ids: list[int]
    segments: list[int]
    labels: list[int]
    relation: int


def attention_mask(mode: Mode, segments: Tensor) -> Tensor:
    """segments [tokens] -> who (row) sees whom (column): [tokens, tokens]."""
    everything = torch.ones(len(segments), len(segments), dtype=torch.bool)
    if mode == "sequence_to_sequence":
        return (segments == 0) | everything.tril()
    one_way = {"left_to_right": everything.tril(), "right_to_left": everything.triu()}
    return one_way.get(mode, everything)


def make_sample(
    clauses: Clauses,
    other: Clauses,
    special: Special,
    settings: PretrainingSettings,
    generator: random.Random,
) -> Sample:
    """`other` is another problem.

    The structure objectives need both directions, so only that mode has them.
    """
    mode: Mode = "bidirectional"
    if settings.masked_tokens:
        (mode,) = generator.choices(list(_MODES), list(_MODES.values()))
    parts, relation = [_joined(clauses)], IGNORED
    if mode == "sequence_to_sequence" and len(clauses) > 1:
        parts = [_joined(clauses[:-1]), _joined(clauses[-1:])]
    elif mode == "bidirectional" and settings.sentence_structure and len(clauses) > 1:
        # Drawing the relation first keeps the classes even, for two clauses as for ten.
        relation, cut = generator.randrange(3), generator.randrange(1, len(clauses))
        before, after = list(clauses[cut - 1]), list(clauses[cut])
        unrelated = [generator.choice([before, after]), list(generator.choice(other))]
        parts = [[before, after], [after, before], unrelated][relation]
    ids, segments = [special.cls], [0]
    free: list[int] = []
    for segment, part in enumerate(parts):
        free += range(len(ids), len(ids) + len(part))
        ids += [*part, special.sep]
        segments += [segment] * (len(part) + 1)
    sample = Sample(mode, ids, segments, [IGNORED] * len(ids), relation)
    if settings.masked_tokens:
        _mask_tokens(sample, free, special, generator)
    if settings.word_structure and mode == "bidirectional":
        _shuffle_trigrams(sample, free, generator)
    return sample


def _joined(clauses: Sequence[Sequence[int]]) -> list[int]:
    return [token for clause in clauses for token in clause]


def _mask_tokens(
    sample: Sample, free: list[int], special: Special, generator: random.Random
) -> None:
    for place in generator.sample(free, max(1, _rounded(_MASKED_SHARE * len(free), generator))):
        sample.labels[place], draw = sample.ids[place], generator.random()
        if draw < 0.8:
            sample.ids[place] = special.mask
        elif draw < 0.9:
            sample.ids[place] = generator.randrange(special.vocabulary_size)


def _shuffle_trigrams(sample: Sample, free: list[int], generator: random.Random) -> None:
    untouched = {place for place in free if sample.labels[place] == IGNORED}
    starts = [place for place in free if untouched.issuperset(range(place, place + 3))]
    wanted = _rounded(_SHUFFLED_SHARE * len(starts), generator)
    for start in generator.sample(starts, len(starts)):
        places = slice(start, start + 3)
        original = sample.ids[places]
        if wanted and sample.labels[places] == [IGNORED] * 3 and len(set(original)) > 1:
            while sample.ids[places] == original:
                sample.ids[places] = generator.sample(original, 3)
            sample.labels[places], wanted = original, wanted - 1


def _rounded(value: float, generator: random.Random) -> int:
    """Round at random, since 5% of a short problem is less than one trigram."""
    return int(value + generator.random())
