"""Progress and notes go to standard error, results to standard output."""

import json
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table

from usm.credentials import without_credentials
from usm.observer import Advance, Observer, Pace, clock, progress_lines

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
        started = time.monotonic()
        if messages.is_terminal:
            from rich import progress

            columns = (
                progress.TextColumn("{task.description:<20}", markup=False),
                progress.BarColumn(),
                progress.TaskProgressColumn(),
                progress.TextColumn("{task.fields[left]}"),
            )
            with progress.Progress(*columns, console=messages, transient=True) as bars:
                bar, pace = bars.add_task(name, total=total, left=""), Pace()
                yield lambda done: bars.update(
                    bar, completed=done, left=pace.time_left(done, total)
                )
        else:
            yield progress_lines(name, total, self.note, _SECONDS_BETWEEN_LINES)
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
