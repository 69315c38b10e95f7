"""Asks about several problems at once, each until its answers agree."""

import asyncio
import random
import time
from collections.abc import Sequence
from contextlib import suppress

from usm.errors import UsmError
from usm.hashing import derive_seed
from usm.labeling.failures import Failure
from usm.labeling.replies import CUT_OFF, Reply
from usm.labeling.teacher import Teacher
from usm.labeling.throttle import Throttle
from usm.labeling.usage import Usage
from usm.labeling.vote import Vote
from usm.observer import Advance, Observer

FIRST_BACKOFF, _LONGEST_BACKOFF, _LONGEST_WAIT, _WAIT_WORTH_A_NOTE = 0.5, 60, 900, 10  # seconds
_FAILED_PROBLEMS_AT_FIRST, _FAILED_PROBLEMS_IN_A_ROW = 3, 10
_USELESS_REPLIES_AT_FIRST, _CUT_OFF_REPLIES = 50, 10
_MORE_TRIES_WHEN_LIMITED = 3  # added to --retries, to outlast a limit by the minute


def sample(texts: Sequence[str], teacher: Teacher, observer: Observer, name: str) -> str | None:
    """Put the replies into the journal. Return the limit that stopped sampling, if any."""
    if not texts:
        return None
    # Problems whose last request failed go last, to hold up no others.
    texts = sorted(texts, key=lambda text: bool(teacher.journal.failure(text)))
    with observer.task(name, len(texts)) as advance:
        return asyncio.run(_Sampler(teacher, observer, advance).run(texts))


class _Sampler:
    def __init__(self, teacher: Teacher, observer: Observer, advance: Advance) -> None:
        self._teacher, self._observer, self._advance = teacher, observer, advance
        self._settings, self._budget = teacher.settings, teacher.budget
        self._open: dict[asyncio.Task[None], Usage] = {}  # with the most that each can cost
        self._stopping = asyncio.Event()
        self._throttle = Throttle(FIRST_BACKOFF)
        self._ended = self._replies = self._usable = self._cut_off = self._failed = 0
        self._is_slowed = False
        self._last_failure: str | None = None
        self._error: str | None = None
        self._limit: str | None = None

    async def run(self, texts: Sequence[str]) -> str | None:
        async with self._teacher.endpoint.connect():
            try:
                for text in texts:
                    vote = self._teacher.vote(text)
                    most = self._budget.most_for(text) * vote.most_to_come
                    while self._open and not self._has_room(most):
                        await self._collect()
                    if self._stopping.is_set():
                        break
                    self._open[asyncio.create_task(self._finish(vote))] = most
                while self._open:
                    await self._collect()
            except asyncio.CancelledError:
                self._observer.note("Waiting for the replies under way. Ctrl-C again drops them.")
                raise
            finally:
                self._stopping.set()
                await asyncio.gather(*self._open, return_exceptions=True)  # already paid for
        if self._last_failure and not self._teacher.journal.has_replies:
            self._stop(self._last_failure)
        if self._error:
            raise UsmError(f"Stopped: {self._error}. Then run the same command again.")
        return self._limit

    def _has_room(self, most: Usage) -> bool:
        """Near a limit, finish the open problems rather than begin many.

        Until a reply has come, ask about one problem only, so that a wrong key costs one request.
        """
        width = self._settings.concurrency if self._replies else 1
        return len(self._open) < width and not self._budget.limit_passed_by(
            sum(self._open.values(), most)
        )

    async def _collect(self) -> None:
        done, _ = await asyncio.wait(self._open, return_when=asyncio.FIRST_COMPLETED)
        for task in done:
            del self._open[task]
            task.result()
        self._ended += len(done)
        self._advance(self._ended)

    async def _finish(self, vote: Vote) -> None:
        while not vote.is_finished and (reply := await self._one_sample(vote)):
            before = len(vote.proposals)
            vote.add(reply)
            self._replies, self._failed = self._replies + 1, 0
            self._usable += len(vote.proposals) - before
            self._cut_off += reply.is_cut_off
            if self._cut_off >= max(_CUT_OFF_REPLIES, self._replies / 2):
                self._stop(f"most replies are of no use, the last because {CUT_OFF}")
            if not self._usable and self._replies >= _USELESS_REPLIES_AT_FIRST:
                self._stop(
                    f"none of {self._replies} replies could be used, the last because "
                    f"{vote.faults[-1]}. Mend that, or try another --model or --examples with "
                    "another --out"
                )

    async def _one_sample(self, vote: Vote) -> Reply | None:
        text, retries, least_cap = vote.problem.text, 0, 0
        messages = self._teacher.prompt.messages(text)
        seed = derive_seed(text, vote.samples) % 2**31
        while await self._may_send():
            reservation = self._budget.reserve(text, least_cap)
            if isinstance(reservation, str):
                self._limit = reservation
                if len(self._open) == 1:  # other open problems may still free what they reserved
                    self._stopping.set()
                return None
            sent, cap = time.monotonic(), reservation.reply_tokens
            result, used = await self._teacher.endpoint.ask(messages, seed, cap)
            self._budget.settle(reservation, used, result)
            if isinstance(result, Reply):
                self._throttle.answered(sent)
                if result.is_cut_off and (longer := self._budget.longer_cap(cap)):
                    least_cap = longer
                    continue
                return result
            self._stop_or_slow_down(result, sent)
            if result.action == "retry" and retries < self._settings.retries:
                backoff = min(_LONGEST_BACKOFF, FIRST_BACKOFF * 2 ** min(retries, 20))
                await self._sleep(backoff * random.uniform(1, 1.25))
                retries += 1
            elif result.action == "shorten" and self._budget.lower_cap(cap):
                continue
            elif result.action not in ("resend", "slow"):
                self._count_failure(result)
                return None
        return None

    def _stop_or_slow_down(self, failure: Failure, sent: float) -> None:
        wait = failure.wait
        if failure.action == "slow":
            self._throttle.refused(sent)
        if failure.action == "stop":
            self._stop(failure.reason)
        elif self._throttle.refusals > self._settings.retries + _MORE_TRIES_WHEN_LIMITED:
            self._stop(f"{failure.reason}. That goes on, so check the account's limits and credit")
        elif wait > _LONGEST_WAIT:
            self._stop(f"{failure.reason}. Wait the {wait / 60:,.0f} minutes that it asks")
        elif self._throttle.hold(wait) and wait >= _WAIT_WORTH_A_NOTE:
            self._observer.note(f"Waiting {wait:.0f} s, as the server asks.")
        elif failure.action == "slow" and not self._is_slowed:
            self._is_slowed = True
            self._observer.note(f"Slowing down, since {failure.reason}.")

    def _count_failure(self, failure: Failure) -> None:
        self._failed += 1
        self._last_failure = (
            f"no reply comes, because {failure.reason}. Check the server and the options"
        )
        works = self._replies or failure.action == "flagged"
        if self._failed >= (_FAILED_PROBLEMS_IN_A_ROW if works else _FAILED_PROBLEMS_AT_FIRST):
            self._stop(self._last_failure)

    async def _may_send(self) -> bool:
        while not self._stopping.is_set() and (wait := self._throttle.wait()) > 0:
            await self._sleep(min(wait, FIRST_BACKOFF))  # a reply may end the pause
        return not self._stopping.is_set()

    async def _sleep(self, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._stopping.wait(), seconds)

    def _stop(self, error: str) -> None:
        self._error = self._error or error
        self._stopping.set()
