"""What a model remembers of the files that it learned from."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from usm.data.problem import Problem
from usm.data.twins import twin_keys


@dataclass(frozen=True)
class Origin:
    """`columns` are the user's names for the roles, and `learned` hashes of the labeled problems.

    `model_labelled` says that it learned from proposals too.
    """

    columns: Mapping[str, str] = field(default_factory=dict)
    learned: Sequence[int] = ()
    model_labelled: bool = False


def hashes_of(problems: Iterable[Problem]) -> list[int]:
    return [twin_keys(problem).exact % 2**32 for problem in problems]
