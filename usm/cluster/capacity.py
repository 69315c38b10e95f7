"""The nodes that the cluster has now, and waiting for those that it lacks.

Ray waits for ever on a request that it cannot meet, and no public call says how far a cluster may
grow: a head without CPUs or workers is normal. So usm asks for nodes, says so, and sets a limit.
"""

import math
import time
import uuid
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import ray
from ray.exceptions import RayError, RayTaskError

from usm.cluster.calls import remote, this_node
from usm.errors import ClusterError
from usm.storage.location import Location

_REFRESH_SECONDS = 1.0
_SECONDS_BETWEEN_LINES = 60
_MOST_ASKED_FOR = 256  # processes at a time; more are asked for as the nodes come


class Node(NamedTuple):
    cpus: float
    gpus: float


class Need(NamedTuple):
    """Processes that must run at once. `setting` is the key that gave their number."""

    setting: str
    number: int
    cpus: float
    gpus: float

    def __str__(self) -> str:
        return f"{self.setting}={self.number}, with {self.cpus:g} CPU and {self.gpus:g} GPU each"


def fitting(nodes: Iterable[Node], cpus: float, gpus: float) -> int:
    """Count the processes of this size that fit at once. A fraction cannot span two GPUs."""

    def on_node(node: Node) -> float:
        by_gpus = node.gpus * math.floor(1 / gpus + 1e-9) if gpus else math.inf
        return min(node.cpus // cpus, by_gpus)

    return sum(int(on_node(node)) for node in nodes)


def sets_fitting(nodes: Sequence[Node], needs: Iterable[Need]) -> int:
    """Count the runs that fit at once, where each has these needs one after the other."""
    return min(fitting(nodes, need.cpus, need.gpus) // need.number for need in needs)


class Capacity:
    """`minutes` is None for a cluster that cannot grow. Every node must reach `shared`."""

    def __init__(
        self, minutes: float | None, tell: Callable[[str], None], shared: Location | None = None
    ) -> None:
        self.may_grow, self.tell = minutes is not None, tell
        self._minutes, self._shared = minutes or 0, shared
        self._nodes: dict[str, Node] = {}
        self._short_since: float | None = None
        self._refreshed = self._told = -math.inf
        self._demand: list[Any] = []
        self._asked: object = None

    @property
    def nodes(self) -> list[Node]:
        """The living nodes, as of the last refresh."""
        return list(self._nodes.values())

    def wait_for(self, *needs: Need) -> None:
        try:
            while not self.watch(*needs):
                self.ask_for(needs, 1)
                time.sleep(_REFRESH_SECONDS)
        finally:
            self.ask_for(needs, 0)

    def watch(self, *needs: Need) -> bool:
        """Return whether the needs fit. While they do not, tell the user, and in the end raise."""
        self._refresh()
        now = time.monotonic()
        lacking = next((need for need in needs if not sets_fitting(self.nodes, [need])), None)
        if lacking is None:
            if self._short_since is not None:
                self.tell(f"The cluster now has {self._size()}.")
            self._short_since, self._told = None, -math.inf
            return True
        self._short_since = self._short_since or now
        left = self._minutes - (now - self._short_since) / 60
        cure = f"Lower {lacking.setting}, compute.cpus_per_worker or compute.gpus_per_worker"
        if not self.may_grow:
            raise ClusterError(f"{lacking}, can never be met by {self._size()}. {cure}.")
        if left <= 0:
            raise ClusterError(
                f"{lacking}, was not met within compute.wait_minutes={self._minutes:g}: "
                f"the cluster has {self._size()}, and unless it adds nodes that can never be met. "
                f"{cure}, or wait longer. `ray status` shows the nodes that are starting."
            )
        if now - self._told > _SECONDS_BETWEEN_LINES:
            self._told = now
            self.tell(
                f"Waiting up to {max(1, left):.0f} min for the cluster to add nodes: "
                f"it has {self._size()}, too few for {lacking}."
            )
        return False

    def ask_for(self, needs: Sequence[Need], sets: int, placed: int = 0) -> None:
        """Ask an autoscaler for room for `sets` runs. It knows of the `placed` runs already.

        The demand is tasks that only a new node can run. They take nothing from the work at hand
        and, unlike `request_resources`, end with the job, however that ends.
        """
        need = min(needs, key=lambda need: sets_fitting(self.nodes, [need]))
        held = max(fitting(self.nodes, need.cpus, need.gpus), placed * need.number)
        more = min(_MOST_ASKED_FOR, max(0, sets * need.number - held)) if self.may_grow else 0
        if (asked := (more, need, set(self._nodes))) == self._asked:
            return
        for waiting in self._demand if ray.is_initialized() else []:
            ray.cancel(waiting)
        elsewhere = {"ray.io/node-id": f"!in({','.join(self._nodes)})"}
        size: dict[str, Any] = {"num_cpus": need.cpus, "num_gpus": need.gpus}
        task = remote(_nothing, label_selector=elsewhere, max_retries=0, **size)
        self._asked, self._demand = asked, [task.remote() for _ in range(more)]

    def _refresh(self) -> None:
        if time.monotonic() - self._refreshed < _REFRESH_SECONDS:
            return
        alive = {node["NodeID"]: node for node in ray.nodes() if node["Alive"]}
        self._check_shared([alive[name] for name in alive.keys() - self._nodes.keys()])
        self._nodes = {
            name: Node(node["Resources"].get("CPU", 0), node["Resources"].get("GPU", 0))
            for name, node in alive.items()
        }
        self._refreshed = time.monotonic()

    def _check_shared(self, nodes: list[dict[str, Any]]) -> None:
        """Check that each of these new nodes can read a file in the shared folder."""
        out, here = self._shared, this_node()
        nodes = [node for node in nodes if out and not (out.is_local and node["NodeID"] == here)]
        if not (out and nodes):
            return
        probe = out / f".probe-{uuid.uuid4().hex}"
        probe.write(b"")
        try:
            tasks = (remote(Location.exists, node=node["NodeID"], num_cpus=0) for node in nodes)
            for node, check in zip(nodes, [task.remote(probe) for task in tasks], strict=True):
                if not _reaches(check):
                    raise ClusterError(
                        f"Node {node['NodeManagerAddress']} cannot reach {out}. "
                        "Give a folder on shared storage, or a URI such as s3://BUCKET/runs."
                    )
        finally:
            probe.remove()

    def _size(self) -> str:
        cpus, gpus = map(sum, zip(*self.nodes, strict=True))
        return f"{cpus:g} CPUs and {gpus:g} GPUs"


def _reaches(check: Any) -> bool:
    try:
        return bool(ray.get(check))
    except RayTaskError:  # such as a refusal of the node's credentials
        return False
    except RayError:  # the node has gone, and needs to reach nothing
        return True


def _nothing() -> None:
    pass
