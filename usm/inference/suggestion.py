"""Picks the problems most worth labeling: doubted by the model, and unlike each other."""

import heapq
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from usm.data.rows.row import Row
from usm.data.text.problem import Problem, is_quantity
from usm.data.text.twins import twin_keys
from usm.inference.decoding import Solution
from usm.inference.prediction import Solved
from usm.inference.suggestion_sheet import labeling_sheet

_CANDIDATES = 4000  # at least; their similarities are held as one matrix


def suggest(solved: Solved, count: int, columns: Mapping[str, str]) -> list[dict[str, Any]]:
    """Return a sheet's rows, the most useful first. Rows that have an equation are passed over."""
    doubtful = heapq.nsmallest(max(_CANDIDATES, 2 * count), _unlabeled(solved), key=_confidence)
    problems = [row.problem for row, _ in doubtful if row.problem]
    doubts = np.array([1 - _confidence(pair) for pair in doubtful], dtype=np.float32)
    picked = [doubtful[place] for place in _cover(_similarities(problems), doubts, count)]
    return labeling_sheet(picked, columns)


def _unlabeled(solved: Solved) -> Solved:
    """Yield the first of each set of twins, if the model solved it and it has no equation."""
    seen: set[int] = set()
    for row, solution in solved:
        if row.problem and solution.equation and (key := twin_keys(row.problem).masked) not in seen:
            seen.add(key)
            if row.equation is None:
                yield row, solution


def _confidence(pair: tuple[Row, Solution]) -> float:
    return pair[1].confidence or 0.0


def _similarities(problems: Sequence[Problem]) -> NDArray[np.float32]:
    """The cosine of TF-IDF vectors over words and pairs of words: [problems, problems]."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    def terms(problem: Problem) -> list[str]:
        words = ["0" if is_quantity(word) else word for word in problem.words]
        return [*words, *map(" ".join, pairwise(words))]

    if not problems:
        return np.zeros((0, 0), dtype=np.float32)
    vectors = TfidfVectorizer(analyzer=terms, binary=True, dtype=np.float32).fit_transform(problems)
    return np.asarray((vectors @ vectors.T).toarray())


def _cover(similarities: NDArray[np.float32], doubts: NDArray[np.float32], count: int) -> list[int]:
    """Greedily take the problem that resembles most of the doubt which no pick resembles yet.

    A problem's worth only falls as others are picked, so it is worked out again only at the top.
    """
    covered = np.zeros_like(doubts)

    def worth(place: int) -> float:
        return float(doubts[place] * (np.maximum(similarities[place] - covered, 0) @ doubts))

    queue = [(-worth(place), place) for place in range(len(doubts))]
    heapq.heapify(queue)
    picked: list[int] = []
    while queue and len(picked) < count:
        _, place = heapq.heappop(queue)
        if queue and (entry := (-worth(place), place)) > queue[0]:
            heapq.heappush(queue, entry)
        else:
            picked.append(place)
            np.maximum(covered, similarities[place], out=covered)
    return picked
