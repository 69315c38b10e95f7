"""Real processes on loopback: the command line, a two-node Ray cluster and an MLflow server."""

import contextlib
import os
import secrets
import signal
import socket
import subprocess
import sys
import time
import urllib.request
import uuid
from pathlib import Path

import psutil

from tests.support import ROOT

_TWO_NODES = """
import sys
from ray.cluster_utils import Cluster
cluster = Cluster(initialize_head=True, head_node_args={
    "num_cpus": 1, "include_dashboard": True, "dashboard_port": int(sys.argv[1])})
cluster.add_node(num_cpus=1)
print("address", cluster.address, flush=True)
sys.stdin.read()
"""


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def wait_until(condition, seconds=600):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return outcome


class Started:
    """A process of ours. All that it starts inherits a mark, by which to find what it leaves."""

    def __init__(self, folder, *command, environment=None, cwd=ROOT):
        self._mark, self._log = uuid.uuid4().hex, Path(folder, f"{uuid.uuid4().hex}.log")
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                list(map(str, command)),
                env=os.environ | {"PATH": path, "USM_TEST_MARK": self._mark} | (environment or {}),
                cwd=cwd,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=subprocess.STDOUT,
                start_new_session=True,
                # A shell's background jobs ignore Ctrl-C, and would pass that on.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )

    @property
    def output(self):
        return self._log.read_text()

    def family(self):
        """Return the living processes that descend from it, even if it has died."""
        found = []
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error, OSError):
                # Ray's workers write their title over their environment, but keep their session.
                is_ours = (
                    os.getsid(process.pid) == self.process.pid
                    or process.environ().get("USM_TEST_MARK") == self._mark
                )
                found += [process] * (is_ours and process.status() != psutil.STATUS_ZOMBIE)
        return found

    def titled(self, title):
        for process in self.family():
            with contextlib.suppress(psutil.Error):
                if title in " ".join(process.cmdline()):
                    return process
        return None

    def until(self, condition):
        """Wait for a condition while the process runs."""

        def check():
            assert self.process.poll() is None, self.output
            return condition()

        return wait_until(check)

    def finish(self, code=0):
        assert self.process.wait(timeout=900) == code, self.output
        return self.output

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.family():
            with contextlib.suppress(psutil.Error):
                process.kill()
        self.process.wait()
        self.process.stdin.close()


def start_usm(folder, *arguments, environment=None):
    return Started(folder, sys.executable, "-m", "usm", *arguments, environment=environment)


def loopback_only(home):
    """The environment under which a cluster contacts nothing else."""
    (home / "ray_bootstrap_config.yaml").write_text("{}")  # or Ray asks which cloud it is on
    return {
        "HOME": str(home),
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "",
        "RAY_worker_niceness": "0",
        "GLOO_SOCKET_IFNAME": "lo",
    }


@contextlib.contextmanager
def two_nodes(folder):
    """Yield the cluster's process, the environment that joins it, and its dashboard's address."""
    port, environment = free_port(), loopback_only(folder)
    with Started(
        folder, sys.executable, "-c", _TWO_NODES, port, environment=environment
    ) as cluster:
        line = cluster.until(
            lambda: next(
                (each for each in cluster.output.splitlines() if each.startswith("address")), None
            )
        )
        yield cluster, environment | {"RAY_ADDRESS": line.split()[1]}, f"http://127.0.0.1:{port}"


@contextlib.contextmanager
def mlflow_server(folder, port):
    def answers():
        with contextlib.suppress(OSError):
            return (
                urllib.request.urlopen(f"http://127.0.0.1:{port}/health", timeout=2).status == 200
            )

    store = (
        "--backend-store-uri",
        f"sqlite:///{folder}/served.db",
        "--artifacts-destination",
        folder / "artifacts",
    )
    command = (
        sys.executable,
        "-m",
        "mlflow",
        "server",
        "--host",
        "127.0.0.1",
        "--port",
        port,
        "--workers",
        1,
        *store,
    )
    with Started(
        folder, *command, environment={"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    ) as server:
        server.until(answers)
        yield server
