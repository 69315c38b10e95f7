"""How work in progress is told to whoever shows or records it."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

Advance = Callable[[int], None]
"""Takes how many of a task's units are done in all, so that a restart may go back."""


class Observer:
    """Ignores everything. The console overrides it."""

    @contextmanager
    def task(self, name: str, total: int | None = None) -> Iterator[Advance]:
        yield lambda done: None

    def note(self, text: str) -> None:
        """Something that the user should read."""


LogMetrics = Callable[[Mapping[str, float | None], int], None]
"""Takes values by name, and their step."""
