"""The files that set up a cluster, checked as far as is possible without one."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import typer.main
import yaml

from tests.support import ROOT, read_lines, usm_command
from usm.cli.main import application
from usm.data.rows.writing import write_table
from usm.storage.location import Location

DEPLOY = ROOT / "deploy"
PINS = dict(re.findall(r"(?m)^(\S+)==(\S+)", (ROOT / "constraints.txt").read_text()))
CLUSTER = yaml.safe_load((ROOT / "cluster.yaml").read_text())
JOB = yaml.safe_load((DEPLOY / "rayjob.yaml").read_text())


@pytest.fixture
def shell(tmp_path):
    """Run a command with some programs replaced by one-line scripts."""

    def run(command, programs, **variables):
        for name, body in programs.items():
            (tmp_path / name).write_text(f"#!/usr/bin/env bash\n{body}\n")
            (tmp_path / name).chmod(0o755)
        path = os.pathsep.join([str(tmp_path), str(Path(sys.executable).parent), os.defpath])
        environment = {"PATH": path} | variables
        return subprocess.run(command, env=environment, cwd=ROOT, text=True, capture_output=True)

    return run


def test_the_cluster_file_fits_rays_schema_and_opens_nothing_to_the_world():
    from ray.autoscaler._private.util import prepare_config, validate_config

    text = (ROOT / "cluster.yaml").read_text()
    cluster = prepare_config(yaml.safe_load(text))
    validate_config(cluster)
    (rule,) = cluster["provider"]["security_group"]["IpPermissions"]
    assert (rule["FromPort"], rule["ToPort"], rule["IpRanges"][0]["CidrIp"][-3:]) == (22, 22, "/32")
    assert "0.0.0.0" not in text
    assert not any("wheels" in each for each in cluster["head_setup_commands"])  # no nightly Ray
    assert cluster["docker"]["image"].startswith(f"rayproject/ray:{PINS['ray']}-")


def test_no_node_falls_back_to_rays_old_machine_image():
    (image,) = {each["node_config"]["ImageId"] for each in CLUSTER["available_node_types"].values()}
    assert image.startswith("ami-")


@pytest.mark.parametrize(
    ("modinfo", "code"),
    [("echo 570.172.08", 1), ("echo 580.65.06", 0), ("echo 595.91.07", 0), ("exit 1", 0)],
)
def test_a_host_whose_driver_is_too_old_for_torch_is_refused(modinfo, code, shell):
    assert PINS["torch"].startswith("2.13."), "look up the driver that this torch's CUDA needs"
    (check,) = (each for each in CLUSTER["initialization_commands"] if "nvidia" in each)
    outcome = shell(["bash", "-c", check], {"modinfo": modinfo})
    assert (outcome.returncode, "ImageId" in outcome.stderr) == (code, bool(code))


def test_every_node_has_a_role_that_reaches_the_bucket_and_the_head_may_pass_the_workers():
    resources = yaml.safe_load((DEPLOY / "aws-roles.yaml").read_text())["Resources"]
    profiles = {
        each["Properties"]["InstanceProfileName"]: each["Properties"]["Roles"][0]["Ref"]
        for each in resources.values()
        if each["Type"] == "AWS::IAM::InstanceProfile"
    }
    roles = {
        name: profiles[each["node_config"]["IamInstanceProfile"]["Name"]]
        for name, each in CLUSTER["available_node_types"].items()
    }
    with_the_bucket = {each["Ref"] for each in resources["BucketAccess"]["Properties"]["Roles"]}
    assert with_the_bucket == set(roles.values())
    head = resources[roles.pop(CLUSTER["head_node_type"])]["Properties"]
    passed = {
        statement["Resource"]["Fn::GetAtt"][0]
        for policy in head["Policies"]
        for statement in policy["PolicyDocument"]["Statement"]
        if statement["Action"] == "iam:PassRole"
    }
    assert passed == set(roles.values())


def copied_into_the_image(name="Dockerfile"):
    lines = re.findall(r"(?m)^COPY (?:--\S+ )*(.*) \S+$", (DEPLOY / name).read_text())
    return {each for line in lines for each in line.split()}


@pytest.mark.parametrize(
    ("image", "pins"),
    [("Dockerfile", "constraints.txt"), ("serving.Dockerfile", "deploy/requirements-serving.txt")],
)
def test_an_image_is_given_all_that_building_the_package_reads(image, pins):
    copied = copied_into_the_image(image)
    assert copied >= {"pyproject.toml", pins, "README.md", "LICENSE", "usm"}
    assert [name for name in copied if not (ROOT / name).exists()] == []


def test_the_serving_image_starts_a_command_that_exists_on_the_port_that_it_checks():
    text = (DEPLOY / "serving.Dockerfile").read_text()
    program, name, *words = json.loads(re.search(r"(?m)^ENTRYPOINT (.*)", text)[1])
    given = typer.main.get_command(application()).commands[name].make_context(program, words).params
    assert f"EXPOSE {given['port']}\n" in text and f":{given['port']}/health" in text


def test_the_ray_job_keeps_the_rules_that_kuberay_checks_beyond_its_schema():
    cluster = JOB["spec"]["rayClusterSpec"]
    assert re.fullmatch(r"[a-z]([-a-z0-9]{0,45}[a-z0-9])?", JOB["metadata"]["name"])
    assert cluster["rayVersion"] == PINS["ray"]
    for group in cluster["workerGroupSpecs"]:
        assert 0 <= group["minReplicas"] <= group["replicas"] <= group["maxReplicas"]
    for group in (cluster["headGroupSpec"], *cluster["workerGroupSpecs"]):
        assert group["template"]["spec"]["restartPolicy"] == "Never"  # for the v2 autoscaler


def test_the_ray_jobs_pods_share_an_image_and_the_output_and_its_driver_knows_mlflow():
    cluster, out = JOB["spec"]["rayClusterSpec"], JOB["spec"]["entrypoint"].split("--out ")[1]
    groups = (cluster["headGroupSpec"], *cluster["workerGroupSpecs"])
    pods, shared = [group["template"]["spec"] for group in groups], set()
    for pod in pods:
        (container,) = pod["containers"]
        (mount,) = (each for each in container["volumeMounts"] if out.startswith(each["mountPath"]))
        (volume,) = (each for each in pod["volumes"] if each["name"] == mount["name"])
        shared.add((container["image"], volume["persistentVolumeClaim"]["claimName"]))
    assert len(shared) == 1
    assert "MLFLOW_TRACKING_URI" in {each["name"] for each in pods[0]["containers"][0]["env"]}


def test_the_ray_jobs_entrypoint_plans_its_sweep(tiny, tmp_path, monkeypatch):
    for name, role in {"train": "data.train", "dev": "data.test"}.items():
        place = Location.of(tmp_path / "data" / "mawps" / "fold0" / f"{name}.csv")
        write_table(place, read_lines(tiny[role]))
    program, *words = shlex.split(JOB["spec"]["entrypoint"].replace("/mnt/shared", str(tmp_path)))
    assert (program, Path(words[1]).parts[0] in copied_into_the_image()) == ("usm", True)
    monkeypatch.chdir(ROOT)
    outcome = usm_command(*words, "--dry-run")
    assert outcome.code == 0, outcome.errors


def without_unknown_fields(schema):
    """Kubernetes refuses or drops a field that its schema lacks, where JSON Schema allows it."""
    schema = dict(schema)
    if "properties" in schema:
        fields = {name: without_unknown_fields(each) for name, each in schema["properties"].items()}
        schema |= {"properties": fields, "additionalProperties": False}
    for key in ("items", "additionalProperties"):
        if isinstance(schema.get(key), dict):
            schema[key] = without_unknown_fields(schema[key])
    return schema


def test_the_ray_job_fits_kuberays_schema():
    if not (copy := os.environ.get("KUBERAY_RAYJOB_CRD")):
        pytest.skip("KUBERAY_RAYJOB_CRD does not name a copy of KubeRay's ray.io_rayjobs.yaml")
    definition = yaml.safe_load(Path(copy).read_text())["spec"]
    (schema,) = (
        without_unknown_fields(version["schema"]["openAPIV3Schema"])
        for version in definition["versions"]
        if f"{definition['group']}/{version['name']}" == JOB["apiVersion"]
    )
    assert JOB["kind"] == definition["names"]["kind"]
    validator = jsonschema.Draft4Validator(schema)
    validator.validate(JOB)
    assert not validator.is_valid(json.loads(json.dumps(JOB).replace("mountPath", "mountpath")))
    assert not validator.is_valid(json.loads(json.dumps(JOB).replace("envFrom", "envfrom")))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # Ray's own, on import
def test_the_slurm_script_starts_ray_on_every_node_and_has_usm_join_it(shell):
    from ray.scripts.scripts import start
    from ray.scripts.symmetric_run import curate_and_validate_ray_start_args, symmetric_run

    arguments = ["run", "data.train=a b.csv", "--out", "s3://bucket/runs?a=1&b=2"]
    outcome = shell(
        ["bash", DEPLOY / "slurm.sbatch", *arguments],
        {"scontrol": "printf '%s\\n' n1 n2 n3", "srun": 'printf "%s\\n" "$RAY_AUTH_TOKEN" "$@"'},
        SLURM_JOB_NODELIST="n[1-3]",
        SLURM_JOB_NUM_NODES="3",
        SLURM_CPUS_PER_TASK="4",
    )
    token, *words = outcome.stdout.splitlines()
    assert (len(token), "--ntasks=3" in words) == (64, True)
    for_ray = words[words.index("symmetric-run") + 1 : words.index("--")]
    given = symmetric_run.make_context("ray", list(for_ray)).params
    assert (given["address"], given["min_nodes"]) == ("n1:6379", 3)
    for_start = curate_and_validate_ray_start_args(for_ray)
    assert start.make_context("ray", for_start).params["num_cpus"] == 4
    assert words[words.index("--") + 1 :] == ["env", "RAY_ADDRESS=auto", "usm", *arguments]


@pytest.mark.parametrize(
    "out",
    ["/runs/my paper", "/runs/why?", "s3://b/runs/", "s3://b/r?endpoint_override=h:1&scheme=http"],
)
def test_the_papers_tables_go_to_folders_inside_the_output(out, shell):
    data = "s3://b/data?scheme=http"
    outcome = shell(
        ["bash", "jobs/tables.sh", data, out, "seed=1"], {"python": "IFS='|'; echo \"$*\""}
    )
    *sweeps, report = (line.split("|")[2:] for line in outcome.stdout.splitlines())
    folders = {number: str(Location.of(out) / f"table{number}") for number in range(1, 5)}
    shared = [f"data_dir={data}", f"sweep.stages={Location.of(out) / 'stages'}", "seed=1"]
    assert sweeps == [
        ["sweep", f"tune_configs/table{number}.yaml", *shared, "--out", folder]
        for number, folder in folders.items()
    ]
    assert report == ["report", *folders.values(), "--out", str(Location.of(out) / "report.html")]
