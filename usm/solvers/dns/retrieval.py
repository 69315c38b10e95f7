"""DNS's retrieval: the equation of the most similar labeled problem."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from usm.data.text.problem import Problem
from usm.equations.notation import Tokens
from usm.solvers.dns.significance import slots_in


class Retriever:
    """Similarity is the weighted Jaccard index of TF-IDF vectors: sum(min) / sum(max)."""

    def __init__(self, texts: Sequence[Sequence[str]], equations: Sequence[Tokens]) -> None:
        self._equations = equations
        self._slots_needed = np.array([slots_in(equation)[-1] + 1 for equation in equations])
        self._text_counts = Counter(word for text in texts for word in set(text))
        vectors = [self._vector(text) for text in texts]
        self._totals = np.array([sum(vector.values()) for vector in vectors])
        postings = defaultdict(list)
        for row, vector in enumerate(vectors):
            for word, weight in vector.items():
                postings[word].append((row, weight))
        self._postings = {
            word: tuple(map(np.array, zip(*pairs, strict=True))) for word, pairs in postings.items()
        }

    def nearest(self, problem: Problem, threshold: float) -> Tokens | None:
        vector = self._vector(problem.words)
        shared = np.zeros(len(self._totals))
        for word, weight in vector.items():
            if word in self._postings:
                rows, weights = self._postings[word]
                shared[rows] += np.minimum(weights, weight)
        similarity = shared / (self._totals + sum(vector.values()) - shared)
        similarity[self._slots_needed > len(problem.quantities)] = -1
        best = int(similarity.argmax())
        return self._equations[best] if similarity[best] > threshold else None

    def _vector(self, words: Sequence[str]) -> dict[str, float]:
        return {
            word: count * math.log((2 + len(self._equations)) / (1 + self._text_counts[word]))
            for word, count in Counter(words).items()
        }
