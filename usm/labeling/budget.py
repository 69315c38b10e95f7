"""Hard limits on requests and tokens. A request is sent only if its worst case fits them."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from usm.labeling.failures import Failure
from usm.labeling.journal import Journal
from usm.labeling.prompt import Prompt
from usm.labeling.replies import Reply
from usm.labeling.settings import LabelSettings
from usm.labeling.usage import Usage

_SHORTEST_REPLY, _FIRST_CAP, _HIGHEST_CAP = 32, 512, 25_000  # tokens
_CAP_GROWTH = 8


class Reservation(NamedTuple):
    request: int
    reply_tokens: int
    most: Usage


class Budget:
    """`spent` includes earlier commands' requests, and the worst case of those in flight.

    The cap is the most tokens that a reply may have. Unless the user fixes it, it starts low, and
    a reply that is cut off is asked for again with a higher cap, up to `highest_cap`. All requests
    get the higher cap only if that reply then ends: a reasoning model's does, and a loop does not.
    """

    def __init__(self, journal: Journal, prompt: Prompt, settings: LabelSettings) -> None:
        self._journal, self._prompt = journal, prompt
        self.highest_cap = settings.reply_tokens or _HIGHEST_CAP
        self._least_cap = settings.reply_tokens or _FIRST_CAP
        self._cap = min(self.highest_cap, max(self._least_cap, journal.highest_cap()))
        self._requests = math.inf if settings.max_requests is None else settings.max_requests
        self._tokens = math.inf if settings.max_tokens is None else settings.max_tokens
        self._longest_prompt, self._longest_reply = journal.longest()
        self.spent = journal.spent()

    def longer_cap(self, cut_at: int) -> int | None:
        """Return the cap with which to ask again for a reply that was cut off, if any."""
        longer = self._cap if cut_at < self._cap else min(self.highest_cap, _CAP_GROWTH * cut_at)
        return longer if longer > cut_at else None

    def lower_cap(self, refused: int) -> bool:
        """Lower a cap that the server refused. Return whether there is a lower one to try."""
        if refused > self._least_cap:
            self.highest_cap = min(self.highest_cap, max(self._least_cap, refused // 2))
            self._cap = min(self._cap, self.highest_cap)
        return refused > self.highest_cap

    def most_for(self, text: str, cap: int | None = None) -> Usage:
        """The most that one request can cost."""
        # Prompts differ only in the problem's text, so a counted one bounds all the rest.
        measured = self._longest_prompt and self._longest_prompt + len(text.encode())
        reply = max(cap or self._cap, self._longest_reply)  # some servers ignore the cap
        return Usage(1, measured or self._prompt.most_tokens(text), reply)

    def limit_passed_by(self, more: Usage) -> str | None:
        """Name the limit that spending `more` would exceed, if any."""
        if self.spent.requests + more.requests > self._requests:
            return "--max-requests"
        return "--max-tokens" if self.spent.tokens + more.tokens > self._tokens else None

    def reserve(self, text: str, least_cap: int = 0) -> Reservation | str:
        """Enter one request in the journal, or name the limit that forbids it."""
        cap = min(self.highest_cap, max(self._cap, least_cap))
        most = self.most_for(text, cap)
        # Near the limit, lower the cap to what is left, if that is twice the longest reply so far.
        room = self._tokens - self.spent.tokens - most.input_tokens
        if max(_SHORTEST_REPLY, 2 * self._longest_reply) <= room < most.output_tokens:
            most = Usage(1, most.input_tokens, int(room))
        if limit := self.limit_passed_by(most):
            return limit
        self.spent += most
        reply_tokens = min(cap, most.output_tokens)
        return Reservation(self._journal.begin(text, reply_tokens, most), reply_tokens, most)

    def settle(self, reservation: Reservation, used: Usage | None, result: Reply | Failure) -> None:
        """Where the server does not say what was `used`, the whole reservation is spent."""
        charged = used or reservation.most
        self._journal.end(reservation.request, charged, used is not None, result)
        self.spent += charged - reservation.most
        if isinstance(result, Reply) and not result.is_cut_off:
            self._cap = min(self.highest_cap, max(self._cap, reservation.reply_tokens))
        if used:
            self._longest_prompt = max(self._longest_prompt, used.input_tokens)
            self._longest_reply = max(self._longest_reply, used.output_tokens)

    @contextmanager
    def holding_back(self, share: float) -> Iterator[None]:
        """Hold back a share of what is left, for the work that comes after."""
        limits = self._requests, self._tokens
        self._requests = share * self.spent.requests + (1 - share) * self._requests
        self._tokens = share * self.spent.tokens + (1 - share) * self._tokens
        try:
            yield
        finally:
            self._requests, self._tokens = limits
