"""Progress and notes go to standard error, results to standard output."""

import json
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from rich import box, progress
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table

from usm.credentials import without_credentials
from usm.observer import Advance, Observer

# Users' text is never markup.
output = Console(markup=False, highlight=False, emoji=False)
messages = Console(stderr=True, markup=False, highlight=False, emoji=False)

_SECONDS_BETWEEN_LINES = 20
_LONGEST_WHOLE_WORD = 20  # in a table


class ConsoleObserver(Observer):
    """Bars on a terminal; in a log, such as a Ray job's, a line now and then."""

    def note(self, text: str) -> None:
        tell(text)

    @contextmanager
    def task(self, name: str, total: int | None = None) -> Iterator[Advance]:
        columns = (
            progress.TextColumn("{task.description:<20}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TextColumn("{task.fields[left]}"),
        )
        started, last_line = time.monotonic(), 0.0
        first: tuple[float, int] | None = None  # what came before it says little of the speed
        bars = progress.Progress(
            *columns,
            console=messages,
            transient=True,
            disable=not messages.is_terminal,
        )
        bar = bars.add_task(name, total=total, left="")

        def advance(done: int) -> None:
            nonlocal first, last_line
            now = time.monotonic()
            since, before = first = first or (now, done)
            left = ""
            if total and before < done < total:
                left = f"about {clock((now - since) * (total - done) / (done - before))} left"
            bars.update(bar, completed=done, left=left)
            if bars.disable and left and now - max(since, last_line) > _SECONDS_BETWEEN_LINES:
                last_line = now
                self.note(f"{name}: {done:,} of {total:,}, {left}")

        with bars:
            yield advance
        self.note(f"{name}: done in {clock(time.monotonic() - started)}")


def tell(text: str) -> None:
    """Print a note, which is no part of the result."""
    messages.print(without_credentials(text), soft_wrap=True)


def say(text: str) -> None:
    output.print(without_credentials(text), soft_wrap=True)


def print_json(value: Any) -> None:
    print(json.dumps(without_credentials(value), indent=2))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for place, name in enumerate(header):
        table.add_column(name, justify="right" if place else "left", overflow="fold")
    for row in rows:
        table.add_row(*(without_credentials(str(cell)) for cell in row))
    # In a log, a long line is better than a broken word. A terminal would wrap the line.
    if not output.is_terminal:
        for column in table.columns:
            words = " ".join(map(str, (column.header, *column.cells))).split()
            column.min_width = min(_LONGEST_WHOLE_WORD, max(map(cell_len, words), default=1))
    output.print()
    output.print(table, crop=False)


def clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
