"""A model and the package away from where they were made: served, installed, and kept for years."""

import json
import os
import shutil
import subprocess
import sys
import urllib.request
from contextlib import suppress
from pathlib import Path

import pytest

import usm
from tests.processes import Started, free_port
from tests.support import ROOT, overrides, read_lines, usm_command
from usm.tracking.address import tracking_uri

STORED = ROOT / "tests" / "stored"
TEXTS = ["Bo has 9 plums. Bo sells 6 plums. How many plums does Bo have now?", "How many?"]


@pytest.mark.slow
def test_mlflow_loads_the_logged_model_in_a_fresh_process_and_serves_it(tiny, tmp_path):
    run_id, port = usm.run(tiny | {"rounds": 0}, out=tmp_path / "run")["mlflow_run_id"], free_port()
    expected = usm.load(tmp_path / "run").solve_many(TEXTS)
    shutil.rmtree(tmp_path / "run")
    command = ("mlflow", "models", "serve", "-m", f"runs:/{run_id}/model", "--env-manager", "local")
    environment = {"MLFLOW_TRACKING_URI": tracking_uri(None), "no_proxy": "127.0.0.1"}

    def ask(content):
        body = json.dumps(content).encode()
        headers = {"Content-Type": "application/json"}
        request = urllib.request.Request(f"http://127.0.0.1:{port}/invocations", body, headers)
        with suppress(OSError), urllib.request.urlopen(request, timeout=60) as reply:
            return json.load(reply, parse_constant=pytest.fail)["predictions"]

    with Started(
        tmp_path, *command, "--host", "127.0.0.1", "--port", port, environment=environment
    ) as server:
        served = server.until(
            lambda: ask({"dataframe_records": [{"text": each} for each in TEXTS]})
        )
        assert ask({"inputs": {"text": TEXTS}}) == ask({"inputs": TEXTS}) == served
    assert served == [each.to_dict() | {"steps": "; ".join(each.steps)} for each in expected]
    assert served[0]["answer"] is not None


@pytest.mark.slow
def test_installed_from_a_wheel_or_a_git_url_it_runs_outside_the_checkout(tiny, tmp_path):
    def call(*command, **options):
        return subprocess.check_output(list(map(str, command)), text=True, cwd=tmp_path, **options)

    source, pip = tmp_path / "source", (sys.executable, "-m", "pip")
    shutil.copytree(ROOT / "usm", source / "usm", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    git = ("git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "all"]):
        call(*git, *step)
    offline = ("-qq", "--no-deps", "--no-build-isolation", "--no-index")
    call(*pip, "wheel", *offline, "-w", "wheels", source)
    places = {"wheel": next(tmp_path.glob("wheels/usm-*.whl")), "git": f"git+{source.as_uri()}"}
    for name, place in places.items():
        call(*pip, "install", *offline, "--no-compile", "--target", name, place)
    wheel, git = (
        {str(each.relative_to(tmp_path / name)) for each in (tmp_path / name).glob("usm/**/*.*")}
        for name in places
    )
    assert wheel == git > {"usm/py.typed", "usm/report/page.html", "usm/report/problems.js"}
    assert {"usm/starters/README.md", "usm/data/corpora/stories/zh/grades-5-6.txt"} < wheel
    assert list(tmp_path.glob(f"wheel/usm-{usm.__version__}.dist-info/licenses/LICENSE"))

    installed = os.environ | {"PYTHONPATH": str(tmp_path / "wheel")}
    found = call(sys.executable, "-c", "import usm; print(usm.__file__)", env=installed)
    assert Path(found.strip()).is_relative_to(tmp_path)
    said = call(tmp_path / "wheel/bin/usm", "run", *overrides(tiny), "--out", "run", env=installed)
    assert "(kept)" in said
    assert call(tmp_path / "wheel/bin/usm", "solve", "starter", TEXTS[0], env=installed).startswith(
        "9 - 6 = 3 "
    )


@pytest.mark.parametrize(
    "answers", sorted(STORED.glob("format-*/*/expected.jsonl")), ids=lambda path: path.parent.name
)
def test_a_stored_model_of_each_format_gives_the_answers_that_it_gave(answers):
    model, expected = answers.parent, read_lines(answers)
    solutions = usm.load(model).solve_many([row.pop("text") for row in expected])
    for solution, row in zip(solutions, expected, strict=True):
        assert solution.confidence == pytest.approx(row.pop("confidence"), abs=1e-3)
        assert {name: getattr(solution, name) for name in row} == row


@pytest.mark.slow
@pytest.mark.parametrize(
    "run", sorted(STORED.glob("format-*/run")), ids=lambda path: path.parent.name
)
def test_a_stored_run_of_each_format_is_reported_synced_and_repeated(run, tmp_path):
    copy = shutil.copytree(run, tmp_path / "run")
    accuracy = json.loads((copy / "result.json").read_text())["final"]["answer_accuracy"]
    assert usm_command("report", copy, "--out", tmp_path / "page.html").code == 0
    assert f"{100 * accuracy:.1f} (n=1)" in (tmp_path / "page.md").read_text()
    assert usm_command("sync", copy).code == 0
    assert usm_command("run", copy / "config.yaml", "--dry-run").code == 0
