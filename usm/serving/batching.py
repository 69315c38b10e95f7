"""Gathers the items of concurrent requests into batches, for one thread to work through.

The requests take turns, an item at a time, so a large one cannot hold up a small one.
"""

import asyncio
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import count, islice
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_PAUSE_SECONDS, _MOST_PAUSES = 0.002, 10


class OverloadedError(Exception):
    """Too many items are waiting. None of the request's was taken."""


@dataclass(eq=False)
class _Request(Generic[Item, Result]):
    waiting: deque[Item]
    done: asyncio.Future[list[Result]]
    results: list[Result] = field(default_factory=list)


class Batcher(Generic[Item, Result]):
    """`work` is offered up to `size` items, and returns results for as many of the first as fit in
    one batch. It runs off the event loop, which stays free."""

    def __init__(
        self, work: Callable[[Sequence[Item]], Sequence[Result]], size: int, most_waiting: int
    ) -> None:
        self._work, self._size, self._most_waiting = work, size, most_waiting
        self._requests: dict[_Request[Item, Result], None] = {}  # in the order of their turns
        self._thread = ThreadPoolExecutor(1)
        self._draining: asyncio.Task[None] | None = None

    @property
    def waiting(self) -> int:
        """How many items have no result yet, including those of the running batch."""
        return sum(len(request.waiting) for request in self._requests)

    async def submit(self, items: Sequence[Item]) -> list[Result]:
        """Cancelling this drops the items that are still waiting."""
        # Requests of at most a batch have room of their own, which large ones cannot fill.
        is_small = len(items) <= self._size
        alike = (
            len(request.waiting)
            for request in self._requests
            if (len(request.waiting) + len(request.results) <= self._size) == is_small
        )
        if sum(alike) + len(items) > self._most_waiting:
            raise OverloadedError
        if not items:
            return []
        request = _Request[Item, Result](deque(items), asyncio.Future())
        self._requests[request] = None
        if self._draining is None or self._draining.done():
            self._draining = asyncio.create_task(self._drain())
        try:
            return await request.done
        finally:
            self._requests.pop(request, None)

    async def _drain(self) -> None:
        while self._requests:
            await self._let_others_arrive()
            if not (offered := list(islice(self._in_turns(), self._size))):
                continue
            working = self._thread.submit(self._work, [item for _, item in offered])
            try:
                results = await asyncio.wrap_future(working)
            except Exception as error:
                for request, _ in offered:
                    if not request.done.done():
                        request.done.set_exception(error)
                continue
            for (request, _), result in zip(offered, results, strict=False):
                self._deliver(request, result)

    def _in_turns(self) -> Iterator[tuple[_Request[Item, Result], Item]]:
        for turn in count():
            requests = [request for request in self._requests if len(request.waiting) > turn]
            if not requests:
                return
            yield from ((request, request.waiting[turn]) for request in requests)

    def _deliver(self, request: _Request[Item, Result], result: Result) -> None:
        self._requests.pop(request, None)
        if request.done.done():  # its client has gone
            return
        request.waiting.popleft()
        request.results.append(result)
        if request.waiting:
            self._requests[request] = None
        else:
            request.done.set_result(request.results)

    async def _let_others_arrive(self) -> None:
        """Wait briefly to fill the batch: clients answered together ask again moments apart."""
        for _ in range(_MOST_PAUSES):
            before = self.waiting
            await asyncio.sleep(_PAUSE_SECONDS if before < self._size else 0)
            if before >= self._size or self.waiting == before:
                return
