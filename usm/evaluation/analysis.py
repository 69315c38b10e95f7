"""Where a solver goes wrong: token overlap, accuracy by size, and errors of order."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence

from usm.data.rows.row import Row
from usm.equations.notation import Tokens, to_tokens
from usm.equations.tree import OPERATORS, fill
from usm.evaluation.causes import Cause, diagnose
from usm.evaluation.metrics import grade, share
from usm.inference.decoding import Solution
from usm.storage.results import Analysis, SizeGroup

_MOST_OPERATORS = 6
_WORDS_IN_GROUP, _MOST_WORDS = 15, 60


def analyse(rows: Sequence[Row], solutions: Sequence[Solution]) -> Analysis:
    """Cover the rows that have an equation. The macro figures ignore the tokens' order.

    `same_length` counts wrong answers from an equation of the right length, which is what the
    UniLM paper calls an arithmetic-order error; `same_tokens` those where only the order is wrong.
    """
    overlaps: list[tuple[float, float, float]] = []
    by_operators, by_words = defaultdict(list), defaultdict(list)
    errors = {"same_length": 0, "same_tokens": 0}
    for row, solution in zip(rows, solutions, strict=True):
        if row.problem is None or row.equation is None:
            continue
        gold = to_tokens(fill(row.equation, row.problem.values), "prefix")
        found = to_tokens(solution.exact[0], "prefix") if solution.exact else ()
        is_right = grade(row, solution).answer
        overlaps.append(_overlap(found, gold))
        operators = sum(token in OPERATORS for token in gold)
        words = len(row.problem.words) // _WORDS_IN_GROUP * _WORDS_IN_GROUP
        by_operators[min(operators, _MOST_OPERATORS)].append(is_right)
        by_words[min(words, _MOST_WORDS)].append(is_right)
        cause = None if is_right else diagnose(row, solution, ()).cause
        if cause not in (None, Cause.LABEL_IN_DOUBT):
            errors["same_length"] += len(found) == len(gold)
            errors["same_tokens"] += cause is Cause.WRONG_ORDER
    means = map(statistics.fmean, zip(*overlaps, strict=True))
    precision, recall, f1 = means if overlaps else (None, None, None)
    return {
        "macro_precision": precision,
        "macro_recall": recall,
        "macro_f1": f1,
        "by_operator_count": _groups(by_operators, 1, _MOST_OPERATORS),
        "by_text_length": _groups(by_words, _WORDS_IN_GROUP, _MOST_WORDS),
        "order_errors": errors,
    }


def _overlap(found: Tokens, gold: Tokens) -> tuple[float, float, float]:
    """Return the precision, recall and F1 of the tokens."""
    shared = (Counter(found) & Counter(gold)).total()
    return shared / max(1, len(found)), shared / len(gold), 2 * shared / (len(found) + len(gold))


def _groups(outcomes: dict[int, list[bool]], width: int, last: int) -> dict[str, SizeGroup]:
    def name(low: int) -> str:
        return f"{low}+" if low == last else f"{low}-{low + width - 1}" if width > 1 else str(low)

    return {
        name(low): {"count": len(outcomes[low]), "answer_accuracy": share(outcomes[low])}
        for low in sorted(outcomes)
    }
