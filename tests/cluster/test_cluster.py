"""Runs, sweeps and jobs on a real two-node Ray cluster, with one CPU on each node."""

import csv
import json
import shutil
import sys

import boto3
import pytest
import yaml
from mlflow import MlflowClient
from moto.server import ThreadedMotoServer

import usm
from tests.processes import Started, free_port, start_usm, two_nodes
from tests.support import LEARNING, as_lines, generated, overrides, read_lines, usm_command
from usm.storage.location import Location
from usm.tracking.address import tracking_uri

# One cluster at a time, beside the other tests.
pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("ray")]

CREDENTIALS = {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test"}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in CREDENTIALS.items():
            patch.setenv(name, value)
        with two_nodes(tmp_path_factory.mktemp("cluster")) as started:
            yield started


@pytest.fixture
def on_cluster(cluster, tmp_path):
    def run(*arguments, code=0):
        with start_usm(tmp_path, *arguments, environment=cluster[1]) as command:
            return command.finish(code)

    return run


def test_every_solvers_gradient_on_two_workers_tunes_decisions_and_the_lock(
    cluster, encoder, language_model, tmp_path
):
    command = (
        sys.executable,
        "-m",
        "tests.cluster.on_the_cluster",
        tmp_path,
        encoder,
        language_model,
    )
    with Started(tmp_path, *command, environment=cluster[1]) as checks:
        checks.finish()


def test_a_run_survives_a_killed_worker_and_a_killed_actor(cluster, on_cluster, tiny, tmp_path):
    nodes, environment, _ = cluster
    (tmp_path / "pool").write_text(
        as_lines({"id": f"p{at}", "text": f"Add {at} to 2."} for at in range(700))
    )
    settings = tiny | {"compute.backend": "ray", "compute.train_workers": 2, "training.epochs": 32}
    settings |= {
        "data.unlabeled": tmp_path / "pool",
        "selection.passes": 25,
        "selection.strategy": "uncertainty",
        "selection.beta_scale": 1,
        "reward.alpha": 0.5,  # the first worker trains the paraphraser alone
        "training.student_epochs": 8,
    }
    arguments, out = ("run", *overrides(settings), "--out", tmp_path / "run"), tmp_path / "run"
    with start_usm(
        tmp_path, *arguments, "compute.scoring_actors=2", environment=environment
    ) as run:
        run.until(lambda: list(out.glob("checkpoints/teacher-*/checkpoint.zip")))
        nodes.titled("ray::RayTrainWorker").kill()
        assert not list(out.glob("stages/teacher-*"))
        run.until(lambda: nodes.titled("ray::ScoringActor.score")).kill()
        assert not list(out.glob("stages/scores-*"))
        # The workers hold both CPUs all the while, and train the student too.
        worker = nodes.titled("ray::RayTrainWorker")
        run.until(lambda: list(out.glob("checkpoints/student-*/checkpoint.zip")))
        assert worker.is_running()
        run.finish()
    assert not list(out.glob("checkpoints/*"))
    assert len(json.loads(next(out.glob("stages/teacher-*/history.json")).read_text())) == 32
    scored = read_lines(out / "rounds" / "1.jsonl")
    assert len({row["id"] for row in scored}) == len(scored) == 840
    assert all(row["variance"] > 0 for row in scored)

    # One undisturbed actor gives the very same scores.
    shutil.rmtree(next(out.glob("stages/scores-*")))
    (out / "result.json").unlink()
    assert "scores 1: done" in on_cluster(*arguments, "compute.scoring_actors=1")
    assert read_lines(out / "rounds" / "1.jsonl") == scored


@pytest.mark.long
def test_two_actors_find_the_equations_and_answers_of_one_process(on_cluster, tiny, tmp_path):
    (tmp_path / "bank").write_text(as_lines(generated(600, seed=8)))
    settings = tiny | {"data.train": tmp_path / "bank", "data.equation_ratio": 0, "rounds": 0}
    settings |= {"data.label_ratio": 1, "training.epochs": 1, "training.batch_size": 64}
    shared = ("compute.backend=ray", "compute.scoring_actors=2", "--out", tmp_path / "ray")
    assert "searching for equations: done" in on_cluster("run", *overrides(settings), *shared)
    assert usm_command("run", *overrides(settings), "--out", tmp_path / "inline").code == 0
    here, there = (
        {file.parent.name: file.read_bytes() for file in run.glob("stages/search-*/rows.parquet")}
        for run in (tmp_path / "inline", tmp_path / "ray")
    )
    assert here and here == there

    predict = ("predict", tmp_path / "ray", tmp_path / "bank", "--out")
    on_cluster(*predict, tmp_path / "shared.jsonl", "--actors", 2)
    assert usm_command(*predict, tmp_path / "alone.jsonl").code == 0
    assert read_lines(tmp_path / "shared.jsonl") == read_lines(tmp_path / "alone.jsonl")


def test_the_smoke_sweep_as_a_job_and_its_best_trial_again(cluster, on_cluster, tmp_path):
    _, environment, dashboard = cluster
    out, to_dashboard = tmp_path / "sweep", environment | {"RAY_ADDRESS": dashboard}
    smaller = ("rounds=1", "training.epochs=3", "training.student_epochs=1", "paraphraser.epochs=1")
    smaller += ("solver.max_length=9", "solver.beam_size=2", "data.phrases=neighbours")
    smaller += ("calibration_folds=2",)
    command = ("jobs/sweep.sh", "tune_configs/smoke.yaml", *smaller)
    with Started(tmp_path, *command, "--out", out, environment=to_dashboard) as job:
        job.finish()
    trials = list(csv.DictReader((out / "trials.csv").read_text().splitlines()))
    assert len({trial["reward.alpha"] for trial in trials if trial["status"] != "failed"}) == 4
    # The run's own and each fold's, for all the trials.
    assert {len(list(out.glob(f"stages/{kind}-*"))) for kind in ("teacher", "paraphraser")} == {3}
    assert [trial["is_start"] for trial in trials] == ["True", "False", "False", "False"]
    assert {trial["validation_problems"] for trial in trials} == {"500"}
    assert "against reward.alpha" in (out / "report.html").read_text()
    for suffix, content in {"tex": b"\\toprule", "pdf": b"%PDF", "svg": b"beta_scale"}.items():
        assert usm_command("report", out, "--out", tmp_path / f"paper.{suffix}").code == 0
        assert content in (tmp_path / f"paper.{suffix}").read_bytes()
    assert b"importance" in (tmp_path / "paper.3.svg").read_bytes()

    client = MlflowClient(tracking_uri(None))
    results = [
        json.loads((out / "trials" / trial["trial"] / "result.json").read_text())
        for trial in trials
    ]
    children = [client.get_run(result["mlflow_run_id"]) for result in results]
    (parent,) = {child.data.tags["mlflow.parentRunId"] for child in children}
    assert {run.info.status for run in (client.get_run(parent), *children)} == {"FINISHED"}
    for child, trial in zip(children, trials, strict=True):
        assert child.data.params["reward.alpha"] == trial["reward.alpha"]
        assert f"reward.alpha={float(trial['reward.alpha']):.3g}" in child.info.run_name
        assert child.data.tags["usm.best"] == trial["chosen"].lower()
        assert child.data.tags["usm.ray_job"].startswith("raysubmit_")
        assert next(iter(child.data.metrics.items())) == ("Objective", float(trial["objective"]))
        assert child.data.metrics["best_valid_answer_accuracy"] == float(
            trial["best_valid_answer_accuracy"]
        )

    description = client.get_run(parent).data.tags["mlflow.note.content"]
    assert description.startswith("Four small trials")
    assert all(description in (out / name).read_text() for name in ("report.html", "report.md"))
    params = client.get_run(parent).data.params
    assert (params["sweep.trials"], params["training.epochs"]) == ("4", "3")
    assert "reward.alpha" not in params and "high" in params["sweep.search.reward.alpha"]
    assert client.get_run(parent).outputs.model_outputs

    usm_command("run", out / "best.yaml", "compute.backend=inline", "--out", tmp_path / "again")
    (best,) = [
        result for result, trial in zip(results, trials, strict=True) if trial["chosen"] == "True"
    ]
    again = json.loads((tmp_path / "again" / "result.json").read_text())
    assert (again["final"], again["rounds"]) == (best["final"], best["rounds"])


@pytest.mark.long
def test_two_worker_trials_on_s3_and_one_failing_trial(on_cluster, tiny, tmp_path):
    server = ThreadedMotoServer("127.0.0.1", port := free_port(), verbose=False)
    server.start()
    try:
        s3 = boto3.client("s3", "us-east-1", endpoint_url=f"http://127.0.0.1:{port}")
        s3.create_bucket(Bucket="bucket")
        bucket = Location.of(
            f"s3://bucket?scheme=http&region=us-east-1&endpoint_override=127.0.0.1:{port}"
        )
        (bucket / "我的 题目 #1+5%.jsonl").write(Location.of(tiny["data.train"]).read())
        assert s3.list_objects(Bucket="bucket")["Contents"][0]["Key"] == "我的 题目 #1+5%.jsonl"
        out = bucket / "结果 1"
        settings = tiny | {
            "data.train": str(bucket / "我的 题目 #1+5%.jsonl"),
            "rounds": 0,
            "training.epochs": 2,
        }
        settings |= {"compute.backend": "ray", "compute.train_workers": 2}
        (tmp_path / "sweep.yaml").write_text(
            yaml.dump(settings | {"sweep": {"grid": {"training.learning_rate": [1e38, 0.01]}}})
        )
        assert "of which 1 failed" in on_cluster("sweep", tmp_path / "sweep.yaml", "--out", out)
        failed, sound = csv.DictReader((out / "trials.csv").read().decode().splitlines())
        assert (failed["status"], "diverged" in failed["error"], sound["status"]) == (
            "failed",
            True,
            "complete",
        )
        assert b"in _run_epoch" in (out / "trials" / failed["trial"] / "traceback.txt").read()
        assert "Trials: 1 done, 1 failed" in usm_command("status", out).out
        assert usm.load(str(out / "trials" / sound["trial"])).solve("Add 2 to 3.").equation
    finally:
        server.stop()


@pytest.mark.long
def test_real_trials_tie_by_chance_keep_to_their_time_and_share_a_store(cluster, tiny, tmp_path):
    rates = {"training.learning_rate": [0.02, 0.020001, 0.019999, 1e-6]}
    settings = tiny | LEARNING | {"rounds": 0, "training.epochs": 4, "calibration_folds": 3}
    settings |= {"sweep.grid": rates, "sweep.stages": str(tmp_path / "stages")}
    settings |= {"sweep.objective": "cross_validated_probability"}
    hurried = settings | {"sweep.max_hours": 1e-6}
    script = f"""if True:
        import usm
        print("first:", len(usm.sweep({hurried!r}, out={str(tmp_path / "a")!r})))
        trials = usm.sweep({settings!r}, out={str(tmp_path / "b")!r})
        print("tied:", trials["tied_with_best"].tolist())
    """
    with Started(tmp_path, sys.executable, "-c", script, environment=cluster[1]) as command:
        said = command.finish()
    assert "first: 1" in said and "tied: [True, True, True, False]" in said
    assert len(list(tmp_path.glob("stages/teacher-*"))) == 16
    assert not list(tmp_path.glob("*/stages"))
    assert "3 waiting" in usm_command("status", tmp_path / "a").out
