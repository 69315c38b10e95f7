"""The chance that an answer is right, by logistic regression on the beams and on the text.

The traits' names are keys in saved models, so they cannot change.
"""

import math
from collections.abc import Callable, Mapping, Sequence

from usm.data.text.problem import Problem
from usm.data.text.question import has_question
from usm.data.text.scripts import is_word
from usm.equations.tree import Operation, walk
from usm.inference.calibration import log_odds, sigmoid
from usm.inference.decoding import EvaluatedBeam
from usm.inference.plausibility import Traits

Signs = Mapping[str, float]
"""What is known of one answer, or the weight of each such thing."""

_BEAMS, _BIAS = "log-odds of the beams", "bias"
# The many yes-or-no traits, such as the question's words, are penalised more than the measures.
_SCALE = 4.0
_INVERSE_PENALTY = 0.1
_FOLDS = 5
_LEAST_WEIGHT = 0.01


def signs_of(
    problem: Problem, best: EvaluatedBeam, knows: Callable[[str], bool]
) -> dict[str, float]:
    """`knows` tests the model's words. The novelty of the wording is added by `with_novelty`."""
    words = list(filter(is_word, problem.words))
    operators = sum(isinstance(node, Operation) for node in walk(best.equation))
    measures = {
        "unknown words": (len(words) - sum(map(knows, words))) / max(1, len(words)),
        "length": math.log(len(problem.words) / 30),
        "quantities": math.log(len(problem.quantities) / 2),
        "operators": min(operators, 6) / 2,
        "no question": float(not has_question(problem)),
    }
    traits = dict.fromkeys(Traits(problem).of(best.equation, best.value), 1.0)
    scaled = {name: _SCALE * value for name, value in measures.items()}
    return {_BEAMS: log_odds(best.probability), _BIAS: _SCALE} | scaled | traits


def with_novelty(signs: Signs, novelty: float) -> Signs:
    """On new wordings the beams are less to be believed, as well as less often right."""
    return {**signs, "novelty": _SCALE * novelty, "novelty and beams": novelty * signs[_BEAMS]}


def chance(signs: Signs, weights: Signs) -> float:
    return sigmoid(sum([value * weights.get(name, 0) for name, value in signs.items()]))


def fit_weights(
    held_out: Sequence[tuple[Signs, bool]], probes: Sequence[tuple[Signs, bool]]
) -> tuple[Signs, list[float]] | None:
    """Learn from right and wrong answers to held-out labels and to probes, which count alike.

    Also return every answer's chance by weights that were fitted without it, since promises
    rest on those. Return None if too few answers are right, or too few wrong.
    """
    from sklearn.feature_extraction import DictVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import StratifiedKFold, cross_val_predict

    right = [is_right for _, is_right in (*held_out, *probes)]
    if not (held_out and probes) or min(right.count(True), right.count(False)) < _FOLDS:
        return None
    table = (vectorizer := DictVectorizer()).fit_transform(
        signs for signs, _ in (*held_out, *probes)
    )
    fitting = {"sample_weight": [max(1, len(probes) / len(held_out)) ** 0.5] * len(held_out)}
    fitting["sample_weight"] += [1] * len(probes)
    model = LogisticRegression(C=_INVERSE_PENALTY, fit_intercept=False, max_iter=1000)
    folds = StratifiedKFold(_FOLDS, shuffle=True, random_state=0)
    crossed = cross_val_predict(
        model, table, right, cv=folds, method="predict_proba", params=fitting
    )
    found = zip(vectorizer.feature_names_, model.fit(table, right, **fitting).coef_[0], strict=True)
    weights = {
        name: round(float(weight), 4) for name, weight in found if abs(weight) >= _LEAST_WEIGHT
    }
    return weights, crossed[:, 1].tolist()
