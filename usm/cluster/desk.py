"""Where a group of Train workers fetches its orders. Like the mailbox, it loads no torch."""

import time
from typing import Any, NamedTuple

from usm.cluster.mailbox import Mailbox

# A trial may wait for another's stage, and that one for the very room that this group holds.
_MOST_IDLE_SECONDS = 300


class Seat(NamedTuple):
    """Where a worker holds its resources. `gpu` is as CUDA_VISIBLE_DEVICES names it, or empty."""

    node: str
    gpu: str


class Notice(NamedTuple):
    """Each order has a new `number`. It is a reference in a list, which Ray leaves unpacked."""

    number: int = 0
    order: list[Any] | None = None
    is_closed: bool = False


class Desk(Mailbox):
    def __init__(self) -> None:
        super().__init__()
        self._notice = Notice()
        self._seats: dict[int, Seat] = {}
        self._idle_since: float | None = None

    def engage(self, order: list[Any] | None) -> bool:
        """Keep the workers, for an order or just their seats. Say whether they are still there."""
        self._idle_since = None
        self._notice = self._notice._replace(number=self._notice.number + 1, order=order)
        return not self._notice.is_closed

    def release(self) -> None:
        self._idle_since, self._notice = time.monotonic(), self._notice._replace(order=None)

    def close(self) -> None:
        self._notice = self._notice._replace(is_closed=True)

    def seats(self) -> list[Seat]:
        return list(self._seats.values())

    def look(self, rank: int, seat: Seat) -> Notice:
        self._seats[rank] = seat
        if self._idle_since and time.monotonic() - self._idle_since > _MOST_IDLE_SECONDS:
            self.close()
        return self._notice
