"""The actor that hands jobs to Ray Train's workers. Like the mailbox, it loads no torch."""

import time
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:  # this actor starts without torch
    from usm.storage.location import Location
    from usm.training.job import TrainingJob

from usm.cluster.mailbox import Mailbox

# Idle workers leave to end a deadlock: their trial may wait for a stage of another trial, which
# waits for the resources that they hold.
_MOST_IDLE_SECONDS = 300


class Submission(NamedTuple):
    """With `is_alone`, the first worker does all."""

    job: "TrainingJob"
    checkpoints: "Location"
    is_alone: bool


class Reservation(NamedTuple):
    """Where a worker holds its resources. `gpu` is as CUDA_VISIBLE_DEVICES names it, or empty."""

    node: str
    gpu: str


class Assignment(NamedTuple):
    """`submission` is an object reference, in a list so that Ray does not fetch it."""

    number: int = 0  # rises with each submission
    submission: list[Any] | None = None
    is_closed: bool = False


class Coordinator(Mailbox):
    def __init__(self) -> None:
        super().__init__()
        self._assignment = Assignment()
        self._reservations: dict[int, Reservation] = {}
        self._idle_since: float | None = None

    def assign(self, submission: list[Any] | None) -> bool:
        """Mark the workers as busy, and return whether they are still there."""
        self._idle_since = None
        self._assignment = self._assignment._replace(
            number=self._assignment.number + 1, submission=submission
        )
        return not self._assignment.is_closed

    def release(self) -> None:
        self._idle_since = time.monotonic()
        self._assignment = self._assignment._replace(submission=None)

    def close(self) -> None:
        self._assignment = self._assignment._replace(is_closed=True)

    def reservations(self) -> list[Reservation]:
        return list(self._reservations.values())

    def poll(self, rank: int, reservation: Reservation) -> Assignment:
        self._reservations[rank] = reservation
        if self._idle_since and time.monotonic() - self._idle_since > _MOST_IDLE_SECONDS:
            self.close()
        return self._assignment
