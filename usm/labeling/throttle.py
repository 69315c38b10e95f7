"""When the next request may be sent, to a server that limits their rate."""

import math
import time

_LONGEST_PAUSE = 60  # seconds
_FEWEST_TO_MEASURE = 5  # replies from which to measure the server's rate
_GAP_DECAY = 0.99  # for each reply, in case the limit has eased


class Throttle:
    """A refusal pauses all requests, and single ones then try again at doubling intervals.

    Once one gets through, requests are spaced at the rate that the server has accepted so far.
    """

    def __init__(self, first_pause: float) -> None:
        self._first_pause, self._gap = first_pause, 0.0
        self._last_sent = self._changed = self._resume_at = -math.inf
        self._counted_since, self._replies = time.monotonic(), 0
        self.refusals = 0  # in a row; requests that were in flight together count once

    def wait(self) -> float:
        """Return the seconds until the next request. At 0 or less, the caller must send it."""
        now, gap = time.monotonic(), self._gap
        if self.refusals:
            gap = min(_LONGEST_PAUSE, self._first_pause * 2 ** min(self.refusals - 1, 20))
        if (wait := max(self._resume_at, self._last_sent + gap) - now) <= 0:
            self._last_sent = now
        return wait

    def hold(self, seconds: float) -> bool:
        """Wait as the server asks. Return whether that begins a pause."""
        is_new = self._resume_at < (now := time.monotonic())
        self._resume_at = max(self._resume_at, now + seconds)
        return is_new

    def refused(self, sent: float) -> None:
        if sent >= self._changed:
            self.refusals += 1
            self._changed = self._last_sent = time.monotonic()

    def answered(self, sent: float) -> None:
        self._replies += 1
        self._gap *= _GAP_DECAY
        if self.refusals and sent >= self._changed:
            self.refusals, self._changed = 0, time.monotonic()
            if self._replies > _FEWEST_TO_MEASURE:
                self._gap = (sent - self._counted_since) / (self._replies - 1)
                self._counted_since, self._replies = sent, 1
