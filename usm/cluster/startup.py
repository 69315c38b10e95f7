"""Joins a Ray cluster, or starts a local one that contacts nothing but loopback.

Ray reads some of these variables when it is imported, so this file imports it late.
"""

import atexit
import gc
import logging
import os
import secrets
import shutil
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from usm.config.settings import ComputeSettings
from usm.errors import ClusterError
from usm.interrupts import hiding_sigterm, keeping_sigterm
from usm.observer import Observer
from usm.storage.location import Location

if TYPE_CHECKING:
    from usm.cluster.capacity import Capacity

_EVERYWHERE = {
    "RAY_TRAIN_WORKER_GROUP_START_TIMEOUT_S": "900",  # time for a lost node to be replaced
    "RAY_ENABLE_AUTO_CONNECT": "0",  # after Ctrl-C, no straggling thread may start a new Ray
    "RAY_DISABLE_FAILURE_SIGNAL_HANDLER": "1",  # it answers SIGTERM with a stack dump
    "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0",
}
_LOCAL = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # bind to loopback
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_worker_niceness": "0",  # at the usual 15, any other busy program starves the training
    "RAY_USAGE_STATS_REPORT_URL": "",  # or it reports that reports are off
    "RAY_TRAIN_ENABLE_PREEMPTION_WATCHER": "0",  # one process less to start
    "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
    "NCCL_SOCKET_IFNAME": "lo",
}
_JOB_FOLDER = "/runtime_resources/working_dir_files/"


def check_outlives_job(what: str, place: object) -> None:
    if _JOB_FOLDER in str(place):
        raise ClusterError(
            f"{what} lies in the job's temporary folder ({place}) and would vanish with it. "
            "Give an absolute path on shared storage, or a URI such as s3://BUCKET/runs."
        )


@contextmanager
def cluster_for(
    compute: ComputeSettings,
    solvers: Iterable[str],
    observer: Observer,
    out: Location | None = None,
    *,
    verbose: bool = False,
) -> Iterator[tuple[ComputeSettings, "Capacity"]]:
    """Connect to Ray, and yield the settings as filled in for its nodes, which must reach `out`."""
    with ray_session(observer, verbose=verbose) as may_grow:
        from usm.cluster.capacity import Capacity
        from usm.cluster.resources import settle

        capacity = Capacity(compute.wait_minutes if may_grow else None, observer.note, out)
        yield settle(compute, capacity, solvers), capacity


@contextmanager
def ray_session(observer: Observer, *, verbose: bool) -> Iterator[bool]:
    """Yield whether nodes may yet join. Leave alone a connection that the caller already has."""
    if "ray" in sys.modules and sys.modules["ray"].is_initialized():
        yield True
        return
    joins = bool(os.environ.get("RAY_ADDRESS")) or "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ
    local = _LOCAL | {"RAY_AUTH_TOKEN": secrets.token_hex(32)}
    for name, value in (_EVERYWHERE if joins else _EVERYWHERE | local).items():
        os.environ.setdefault(name, value)
    import ray

    options: dict[str, Any] = {
        "log_to_driver": verbose,
        "logging_level": logging.INFO if verbose else logging.CRITICAL,
    }
    with ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="usm-home-"))
        if _JOB_FOLDER in os.getcwd():
            stack.callback(os.chdir, os.getcwd())
            _leave_job_folder()
        stack.enter_context(warnings.catch_warnings())
        if not verbose:
            warnings.filterwarnings("ignore", module="ray")
        stack.callback(_without_collecting, ray.shutdown)
        with observer.task("joining Ray" if joins else "starting Ray"), keeping_sigterm():
            if joins:
                _join(options)
            else:
                _start_locally(options, scratch)
        yield joins


def _without_collecting(shut_down: Callable[[], None]) -> None:
    """Shut Ray down, with the garbage collector paused.

    Tune leaves object references in cycles, and any thread may collect them, such as MLflow's.
    If one is freed while Ray shuts down, Ray ends the process on the spot.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        gc.collect()  # Ray's own thread may collect even while the collector is paused
        shut_down()
    finally:
        if was_enabled:
            gc.enable()


def _leave_job_folder() -> None:
    """Leave the job's folder, and import the rest of usm from a copy.

    A second node on this machine deletes and unpacks that folder anew, from under the driver. Ray
    has no public setting for a node's own copy. A package that is imported already ignores
    `sys.path`, so its `__path__` has to change.
    """
    package, copy = Path(__file__).parent.parent, Path(tempfile.mkdtemp(prefix="usm-job-"))
    atexit.register(shutil.rmtree, copy, ignore_errors=True)
    shutil.copytree(package, copy / "usm")
    for name, module in list(sys.modules.items()):
        if name.split(".")[0] == "usm" and hasattr(module, "__path__"):
            module.__path__[:] = [str(copy.joinpath(*name.split(".")))]
    os.chdir(tempfile.gettempdir())


def _join(options: dict[str, Any]) -> None:
    import ray

    address = os.environ.get("RAY_ADDRESS", "auto")
    cure = "Unset it to work on this machine alone."
    if address.startswith("http"):
        raise ClusterError(f"RAY_ADDRESS={address} is a dashboard, for `ray job submit`. {cure}")
    try:
        ray.init(address=address, **options)
    except ConnectionError as error:
        raise ClusterError(f"No Ray cluster answers at RAY_ADDRESS={address}. {cure}") from error


def _start_locally(options: dict[str, Any], scratch: str) -> None:
    """Ray asks the cloud metadata addresses where it runs, unless HOME has a bootstrap file.

    It may look at any time, so `scratch` must last as long as Ray does.
    """
    import ray

    home = str(Path.home())
    Path(scratch, "ray_bootstrap_config.yaml").write_text("{}")
    os.environ["HOME"] = scratch
    try:
        environment = {"env_vars": {"HOME": home}}
        # A scheduler signals every process. If the raylet went first, Ray would end the driver
        # on the spot, before it could record the interruption.
        with hiding_sigterm():
            ray.init(address="local", include_dashboard=False, runtime_env=environment, **options)
    finally:
        os.environ["HOME"] = home
