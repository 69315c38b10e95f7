"""How work in progress is told to whoever shows or records it."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

Advance = Callable[[int], None]
"""Takes how many of a task's units are done in all, so that a restart may go back."""


class Progress(NamedTuple):
    """A training's steps so far and, at the end of an epoch, its losses per token."""

    steps: int
    losses: dict[str, float] | None = None


class Observer:
    """Ignores everything. The console overrides it."""

    @contextmanager
    def task(self, name: str, total: int | None = None) -> Iterator[Advance]:
        yield lambda done: None

    def note(self, text: str) -> None:
        """Something that the user should read."""

    def reused(self, name: str) -> None:
        """A training was found among the stored stages."""
        self.note(f"The {name} is already trained.")


LogMetrics = Callable[[Mapping[str, float | None], int], None]
"""Takes values by name, and their step."""
