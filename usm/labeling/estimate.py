"""What the remaining problems will cost, worked out without a request."""

from collections.abc import Iterable
from typing import Any

from usm.labeling.teacher import Teacher
from usm.labeling.usage import Usage

_TOKENS_IN_AN_EQUATION = 16


def estimate(texts: Iterable[str], teacher: Teacher) -> dict[str, Any]:
    """`low`: the first samples agree, and hold an equation alone.

    `high`: none agree, and every prompt and reply is as long as it can be.
    """
    low, high, count, affordable = Usage(), Usage(), 0, 0
    reply = min(_TOKENS_IN_AN_EQUATION, cap := teacher.budget.highest_cap)
    for text in texts:
        vote = teacher.vote(text)
        low += Usage(1, teacher.prompt.usual_tokens(text), reply) * vote.fewest_to_come
        high += teacher.budget.most_for(text, cap) * vote.most_to_come
        count += 1
        affordable += not teacher.budget.obstacle(low)
    return {
        "problems": count,
        "within_limits": affordable,
        "low": low.priced(teacher.settings),
        "high": high.priced(teacher.settings),
    }
