"""What a model remembers of the files that it learned from."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from usm.data.text.problem import Problem
from usm.data.text.twins import loose_key, twin_keys

_HASHES = 2**32
UNKNOWN_ORIGIN = (
    "The model is too old to say what it learned. If it learned some of these problems, "
    "its score is too high."
)


@dataclass(frozen=True)
class Origin:
    """`columns` are the user's names for the roles. `model_labelled`: it learned from proposals.

    `learned` are hashes of the problems whose label the model was trained on, or a model that it
    started from. `loosely_learned` are those that came from format 3.
    """

    columns: Mapping[str, str] = field(default_factory=dict)
    learned: Sequence[int] = ()
    model_labelled: bool = False
    loosely_learned: Sequence[int] = ()

    @property
    def is_known(self) -> bool:
        """Formats 1 and 2 did not record what was learned."""
        return bool(self.learned or self.loosely_learned)

    def has_learned(self, problem: Problem | None) -> bool:
        if problem is None:
            return False
        exact, loose = self._sets
        return (bool(exact) and twin_keys(problem).exact % _HASHES in exact) or (
            bool(loose) and loose_key(problem) % _HASHES in loose
        )

    def learning(self, exact_keys: Iterable[int]) -> "Origin":
        return replace(
            self, learned=sorted({*self.learned, *(key % _HASHES for key in exact_keys)})
        )

    @cached_property
    def _sets(self) -> tuple[set[int], set[int]]:
        return set(self.learned), set(self.loosely_learned)
