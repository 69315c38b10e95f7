"""Turns a failure on the cluster into a short message."""

from collections.abc import Iterator
from contextlib import contextmanager

from ray.exceptions import RayError

from usm.errors import ClusterError, UsmError


class GroupFailedError(RayError):
    """Ray Train gave up. Its own error is not used, since importing Ray Train takes seconds."""


@contextmanager
def explaining(work: str) -> Iterator[None]:
    try:
        yield
    except RayError as error:
        if isinstance(cause := getattr(error, "cause", None), UsmError):
            raise cause from error
        last_line = str(error).strip().splitlines()[-1][:300]
        raise ClusterError(
            f"{work} failed on the cluster: {last_line}\n"
            "Run the command again: a run or sweep goes on from here, and its --verbose says more."
        ) from error
