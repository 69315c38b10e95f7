"""The wheel, in an environment that has nothing but `deploy/requirements-serving.txt`."""

import json
import re
import shutil
import signal
import subprocess
import sys
import venv
from importlib import metadata

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import usm
from tests.processes import Started
from tests.served import CHINESE, ENGLISH, Client, as_served
from tests.support import ROOT, read_lines
from usm.data.rows.dataset import read_dataset
from usm.data.text.languages import Writing
from usm.inference.export import exported
from usm.inference.model_files import STARTERS, pack_model, read_model
from usm.storage.location import Location

pytestmark = pytest.mark.xdist_group("small install")

PINS = re.findall(r"(?m)^[^#\s]+", (ROOT / "deploy" / "requirements-serving.txt").read_text())
ISOLATED = {"PYTHONPATH": ""}
PLUMS = "Bo has 9 plums and sells 6. How many plums does Bo have now?"
ALGEBRA = "The sum of two numbers is 30 and their difference is 6. Find the numbers."
HINDI = "राम के पास 9 आम हैं। उसने 6 आम बेच दिए। अब कितने आम बचे?"
SPANISH = "Ana tiene 9 manzanas y vende 6. ¿Cuántas manzanas le quedan?"


def closure(requirements):
    """Return the names of the distributions that installing these would bring."""
    seen, pending = set(), [Requirement(line) for line in requirements]
    while pending:
        wanted = pending.pop()
        for extra in ("", *wanted.extras):
            if (key := (canonicalize_name(wanted.name), extra)) not in seen:
                seen.add(key)
                needs = map(Requirement, metadata.requires(wanted.name) or ())
                pending += [
                    need
                    for need in needs
                    if not need.marker or need.marker.evaluate({"extra": extra})
                ]
    return {name for name, _ in seen}


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """The packages are linked from this environment, so that nothing is downloaded."""
    folder = tmp_path_factory.mktemp("small")
    venv.create(folder / "venv", symlinks=True)
    (packages,) = folder.glob("venv/lib/*/site-packages")
    for distribution in map(metadata.distribution, closure(PINS)):
        tops = {
            line.split(",")[0].split("/")[0]
            for line in distribution.read_text("RECORD").splitlines()
        }
        for top in tops - {"..", "__pycache__", *(path.name for path in packages.iterdir())}:
            (packages / top).symlink_to(distribution.locate_file(top))
    source = folder / "source"
    shutil.copytree(ROOT / "usm", source / "usm", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    build = "from setuptools.build_meta import build_wheel; build_wheel('..')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    shutil.unpack_archive(next(folder.glob("usm-*.whl")), packages, "zip")
    return folder / "venv" / "bin" / "python"


def light(python, folder, *arguments, code=0):
    with Started(folder, python, "-m", "usm", *arguments, environment=ISOLATED, cwd=folder) as run:
        return run.finish(code)


def client_of(server):
    said = server.until(lambda: re.search(r"http://127\.0\.0\.1:(\d+)\n", server.output))
    return Client(int(said[1]))


def export(model, folder):
    Location.of(folder).write_files(pack_model(exported(read_model(model))))
    return folder


def test_the_pins_are_the_tested_ones_and_bring_no_training_stack():
    assert set(PINS) <= set((ROOT / "constraints.txt").read_text().splitlines())
    heavy = {"torch", "ray", "mlflow", "mlflow-skinny", "optuna", "matplotlib", "scipy", "pyarrow"}
    assert not closure(PINS) & heavy


@pytest.mark.slow
@pytest.mark.parametrize("stored", [ENGLISH, CHINESE], ids=["english", "chinese"])
def test_it_serves_on_loopback_until_interrupted(python, stored, tmp_path):
    model = export(stored, tmp_path / "model")
    # Among them are HTML, LaTeX, German and Chinese numerals: each needs a package of its own.
    texts = [row["text"] for row in read_lines(stored / "expected.jsonl")]
    command = (python, "-m", "usm", "serve", model, "--port", 0, "--min-precision", 0.3)
    with Started(tmp_path, *command, environment=ISOLATED, cwd=tmp_path) as server:
        expected = as_served(usm.load(model).solve_many(texts, min_precision=0.3))
        client = client_of(server)
        assert client.solve(*texts) == expected
        assert b"<script>" in client.get("/").body
        server.process.send_signal(signal.SIGINT)
        assert "Traceback" not in server.finish(130)


@pytest.mark.slow
def test_the_starter_solves_predicts_and_evaluates(python, tmp_path):
    texts = {
        PLUMS: 3,
        "小明有9个苹果，卖了5个，还剩多少个？": 4,
        "У Маши было 9 яблок, и она съела два. Сколько яблок осталось?": None,
    }
    rows = "".join(f'"{text}",{answer or 7}\n' for text, answer in texts.items())
    (tmp_path / "bank.csv").write_text(f"text,answer\n{rows}", encoding="utf-8")
    assert "9 - 6 = 3" in light(python, tmp_path, "solve", "starter", PLUMS)
    light(python, tmp_path, "predict", "starter", "bank.csv", "--out", "solved.xlsx")
    solved = read_dataset(tmp_path / "solved.xlsx")
    assert [row.answer for row in solved] == list(texts.values())
    said = light(python, tmp_path, "evaluate", "starter", "bank.csv", "--min-precision", 0.8)
    assert "Scores on 3 labeled rows" in said


@pytest.mark.slow
def test_the_starter_checks_keys_and_solves_algebra(python, tmp_path):
    said = light(python, tmp_path, "solve", "starter", PLUMS, "--answer", 15)
    assert "The key 15" in said and "9 + 6" in said
    command = (python, "-m", "usm", "serve", "starter", "--port", 0)
    with Started(tmp_path, *command, environment=ISOLATED, cwd=tmp_path) as server:
        client = client_of(server)
        keyed = json.dumps({"texts": [PLUMS, PLUMS], "answers": ["3", "15"]})
        checks = client.request("POST", "/check", keyed).json()["checks"]
        in_full = [usm.load("starter").check(PLUMS, key).chance_right for key in ("3", "15")]
        assert [check["chance_right"] for check in checks] == pytest.approx(in_full, abs=1e-3)
        sheet = f"1. {PLUMS}\n2. {ALGEBRA}\n3. {HINDI}".encode()
        reply = client.request("POST", "/worksheet", sheet)
        assert reply.status == 200
        for expected in (b"9 - 6", b"x + y = 30", b"neither English nor Chinese"):
            assert expected in reply.body


@pytest.mark.slow
@pytest.mark.parametrize("text", [HINDI, SPANISH], ids=["hindi", "spanish"])
def test_the_starter_declines_a_third_language_without_asking_for_a_package(python, tmp_path, text):
    said = light(python, tmp_path, "solve", "starter", text, code=2)
    assert "neither English nor Chinese" in said and "install" not in said


@pytest.mark.slow
def test_what_needs_more_says_so(python, tmp_path):
    in_hindi = read_model(STARTERS / "en")._replace(third_language=Writing("hi", "Devanagari"))
    Location.of(tmp_path / "hindi").write_files(pack_model(in_hindi))
    assert "pip install icu4py" in light(python, tmp_path, "solve", "hindi", HINDI, code=2)
    assert "usm with all its dependencies" in light(python, tmp_path, "run", "--out", "run", code=2)
    assert "usm export MODEL" in light(python, tmp_path, "solve", ENGLISH, "Add 2 to 3.", code=2)


@pytest.mark.slow
def test_a_full_install_answers_without_importing_the_training_stack():
    program = (
        "import sys, usm, usm.cli.main, usm.cli.with_model, usm.serving.app;"
        "assert usm.load('starter').solve('Bo has 9 plums and sells 6. How many are left?').answer;"
        "assert not {'torch', 'ray', 'mlflow', 'scipy', 'pyarrow', 'sympy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
