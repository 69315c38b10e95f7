"""Problems as the arrays that an encoder reads, in torch or in ONNX Runtime."""

from collections.abc import Iterable, Sequence

import numpy as np

from usm.config.settings import SolverSettings
from usm.data.text.problem import Problem
from usm.data.text.question import clause_numbers
from usm.data.text.scripts import is_word
from usm.nn.beam import Indices
from usm.nn.encoders.cues import word_cues
from usm.nn.vocabulary import PADDING, Vocabulary

Cues = tuple[list[int], list[int]]
"""The ids of a problem's cues, and the place of each one's word."""

_STEM = 5  # letters


def encoder_inputs(
    problems: Sequence[Problem], settings: SolverSettings, vocabulary: Vocabulary
) -> tuple[Indices, ...]:
    """Return the arguments of `RecurrentEncoder.from_arrays`. Those that it ignores are empty."""
    ids, positions = word_arrays(problems, vocabulary)
    cues = (cues_of(problem, vocabulary) for problem in problems if settings.cues)
    groups = word_groups(problems) if settings.attention_layers else ids[:0]
    return ids, positions, *cue_arrays(cues, ids.shape[1]), groups


def padded_array(rows: Sequence[Sequence[int]], fill: int = PADDING) -> Indices:
    """Return ragged rows as one array: [rows, longest]."""
    width = max(map(len, rows))
    return np.array([[*row, *[fill] * (width - len(row))] for row in rows], dtype=np.int64)


def word_arrays(problems: Sequence[Problem], vocabulary: Vocabulary) -> tuple[Indices, Indices]:
    """Return the ids [problems, words], and the quantities' positions, padded with -1."""
    ids = padded_array([vocabulary.word_ids(problem.words) for problem in problems])
    return ids, padded_array([problem.quantity_positions for problem in problems], fill=-1)


def cues_of(problem: Problem, vocabulary: Vocabulary) -> Cues:
    """Unknown cues are left out."""
    known, ids, places = vocabulary.cue_ids, [], []
    for place, cues in enumerate(word_cues(problem)):
        for cue in cues:
            if cue in known:
                ids.append(known[cue])
                places.append(place)
    return ids, places


def cue_arrays(problems: Iterable[Cues], width: int) -> tuple[Indices, Indices]:
    """Return all ids [cues], and their words' places in the flattened [problems, width]."""
    ids: list[int] = []
    places: list[int] = []
    for row, (cue_ids, word_places) in enumerate(problems):
        ids += cue_ids
        places += [row * width + place for place in word_places]
    return np.array(ids, dtype=np.int64), np.array(places, dtype=np.int64)


def word_groups(problems: Sequence[Problem]) -> Indices:
    """Number each word's stem and clause: [problems, 2, words]."""
    stems, clauses = list(map(_stems, problems)), list(map(clause_numbers, problems))
    return np.stack([padded_array(stems), padded_array(clauses)], axis=1)


def _stems(problem: Problem) -> list[int]:
    """A mark or a quantity has a stem of its own."""
    numbers: dict[str, int] = {}
    return [
        numbers.setdefault(word.rstrip("s")[:_STEM], place) if is_word(word) else place
        for place, word in enumerate(problem.words)
    ]
