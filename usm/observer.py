"""How work in progress is reported, and how much time it has left."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta
from typing import NamedTuple

Advance = Callable[[int], None]
"""Takes the count of a task's finished units. The count may fall when a worker restarts."""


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
        """Show the user a line of text."""

    def reused(self, name: str) -> None:
        """Report that a training was found among the stored stages."""
        self.note(f"The {name} is already trained.")


LogMetrics = Callable[[Mapping[str, float | None], int], None]
"""Takes values by name, and their step."""


class Pace:
    """A task's speed since its first report, which leaves out start-up and any resumed work."""

    def __init__(self) -> None:
        self._first: tuple[float, int] | None = None

    def rate(self, done: int) -> float | None:
        """Take a report, and return the units done in a second, once that is known."""
        now = time.monotonic()
        since, done_before = self._first = self._first or (now, done)
        return (done - done_before) / (now - since) if done > done_before and now > since else None

    def time_left(self, done: int, total: int | None) -> str:
        rate = self.rate(done)
        if not (rate and total and done < total):
            return ""
        return f"about {clock((total - done) / rate)} left"


def progress_lines(
    name: str, total: int | None, write: Callable[[str], None], seconds_apart: float
) -> Advance:
    """Return an `Advance` that now and then writes a line with the time left, as suits a log."""
    pace, last_line = Pace(), None

    def advance(done: int) -> None:
        nonlocal last_line
        now = time.monotonic()
        last_line = now if last_line is None else last_line
        if (left := pace.time_left(done, total)) and now - last_line > seconds_apart:
            last_line = now
            write(f"{name}: {done:,} of {total:,}, {left}")

    return advance


def clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
