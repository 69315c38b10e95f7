"""An autoscaling cluster on loopback, as `ray up` and KubeRay make them.

Its head has no CPUs, its workers start at zero, and its Python has usm's dependencies but not usm.
Ray's own `AutoscalingCluster` would stop every Ray on the machine.
"""

import contextlib
import json
import os
import shutil
import site
import subprocess
import tempfile
import venv
from pathlib import Path

import psutil

from tests.processes import Started, free_port, loopback_only

_PROVIDER = "separate_nodes.Provider"
_HEAD_ID = "fffffffffffffffffffffffffffffffffffffffffffffffffff00000"  # the fake provider's


def python_without_usm(folder):
    """Return its `bin`. Packages on a borrowed path bring no editable install along."""
    venv.create(folder, symlinks=True)
    (own,) = folder.glob("lib/*/site-packages")
    packages = Path(site.getsitepackages()[0])
    pipelines = [each.read_text() for each in packages.glob("spacy-pipelines.pth")]
    (own / "borrowed.pth").write_text("\n".join([str(packages), *pipelines]))
    shutil.copy(Path(__file__).with_name("separate_nodes.py"), own)
    python, ray = folder / "bin" / "python", folder / "bin" / "ray"
    ray.write_text(f"#!{python}\nfrom ray.scripts.scripts import main\nmain()\n")
    ray.chmod(0o755)
    found = subprocess.run([python, "-c", "import usm"], cwd=folder, capture_output=True, text=True)
    assert "No module named 'usm'" in found.stderr
    return folder / "bin"


@contextlib.contextmanager
def autoscaling(folder, worker, most, **variables):
    """Yield the cluster's process, and the environment from which to submit jobs to it."""
    port, dashboard = free_port(), free_port()
    memory = {"object_store_memory": 200 * 2**20}
    node_types = {
        "ray.head.default": {"resources": {"CPU": 0}, "node_config": {}, "max_workers": 0},
        "worker": {"resources": worker | memory, "node_config": {}, "max_workers": most},
    }
    provider = {"type": "external", "module": _PROVIDER, "gcs_address": f"127.0.0.1:{port}"}
    provider |= dict.fromkeys(
        ("use_node_id_as_ip", "disable_node_updaters", "disable_launch_config_check"), True
    )
    description = {
        "cluster_name": "test",
        "max_workers": most,
        "idle_timeout_minutes": 5,
        "provider": provider | {"launch_multiple": True, "head_node_id": _HEAD_ID},
        "available_node_types": node_types,
        "head_node_type": "ray.head.default",
        "file_mounts": {},
        "cluster_synced_files": [],
    }
    steps = (
        "initialization",
        "setup",
        "head_setup",
        "worker_setup",
        "head_start_ray",
        "worker_start_ray",
    )
    description |= {f"{step}_commands": [] for step in steps}
    (folder / "cluster.json").write_text(json.dumps(description))
    programs = python_without_usm(folder / "python")
    environment = loopback_only(folder) | {"PATH": f"{programs}{os.pathsep}{os.defpath}"}
    scaling = {"RAY_FAKE_CLUSTER": "1", "RAY_enable_autoscaler_v2": "1"}
    scaling |= dict.fromkeys(
        ("RAY_CLOUD_INSTANCE_ID", "RAY_OVERRIDE_NODE_ID_FOR_TESTING"), _HEAD_ID
    )
    command = [programs / "ray", "start", "--head", "--block", "--num-cpus=0", f"--port={port}"]
    command += [f"--dashboard-port={dashboard}", f"--autoscaling-config={folder}/cluster.json"]
    command += [f"--object-store-memory={memory['object_store_memory']}"]
    command += [f"--dashboard-agent-listen-port={free_port()}"]
    command += [f"--ray-client-server-port={free_port()}"]
    command += ["--min-worker-port=0", "--max-worker-port=0"]
    within = environment | scaling | {"AUTOSCALER_UPDATE_INTERVAL_S": "1"} | variables
    with (
        # Where no later `ray.init` finds it, and short enough for the names of Ray's sockets.
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch,
        Started(
            folder, *command, environment=within | {"RAY_TMPDIR": scratch}, cwd=folder
        ) as cluster,
    ):
        cluster.until(lambda: "Ray runtime started" in cluster.output)
        yield cluster, environment | {"RAY_ADDRESS": f"http://127.0.0.1:{dashboard}"}


def kill_node_of(process):
    """End the node that a Ray worker is on, with all that runs there, as a lost machine would."""
    raylet = next(each for each in process.parents() if each.name() == "raylet")
    for each in (raylet, *raylet.children(recursive=True)):
        with contextlib.suppress(psutil.Error):
            each.kill()
