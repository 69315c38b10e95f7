"""Gathers the items of concurrent requests into batches, for one thread to work through."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_PAUSE, _MOST_PAUSES = 0.002, 10  # seconds


class OverloadedError(Exception):
    """Too many items are waiting. None of the request's was taken."""


class Batcher(Generic[Item, Result]):
    """`work` returns a result for each item. It runs off the event loop, which stays free."""

    def __init__(
        self, work: Callable[[Sequence[Item]], Sequence[Result]], size: int, most_waiting: int
    ) -> None:
        self._work, self._size, self._most_waiting = work, size, most_waiting
        self._queue: deque[tuple[Item, asyncio.Future[Result]]] = deque()
        self._thread = ThreadPoolExecutor(1)
        self._draining: asyncio.Task[None] | None = None

    @property
    def waiting(self) -> int:
        return len(self._queue)

    async def submit(self, items: Sequence[Item]) -> list[Result]:
        if self.waiting + len(items) > self._most_waiting:
            raise OverloadedError
        futures = [asyncio.Future[Result]() for _ in items]
        self._queue.extend(zip(items, futures, strict=True))
        if self._draining is None or self._draining.done():
            self._draining = asyncio.create_task(self._drain())
        return await asyncio.gather(*futures)

    async def _drain(self) -> None:
        while self._queue:
            await self._let_others_arrive()
            batch = [self._queue.popleft() for _ in range(min(self._size, self.waiting))]
            working = asyncio.wrap_future(self._thread.submit(self._work, [it for it, _ in batch]))
            await asyncio.wait([working])
            for place, (_, future) in enumerate(batch):
                if future.cancelled():
                    continue
                if error := working.exception():
                    future.set_exception(error)
                else:
                    future.set_result(working.result()[place])

    async def _let_others_arrive(self) -> None:
        """Clients that were answered together ask again together, but not in the same instant."""
        for _ in range(_MOST_PAUSES):
            if (before := self.waiting) >= self._size:
                return
            await asyncio.sleep(_PAUSE)
            if self.waiting == before:
                return
