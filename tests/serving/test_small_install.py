"""The wheel, in an environment that has nothing but `deploy/requirements-serving.txt`."""

import re
import shutil
import signal
import subprocess
import sys
import venv
from dataclasses import replace
from importlib import metadata

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import usm
from tests.processes import Started
from tests.served import CHINESE, ENGLISH, Client, as_served
from tests.support import ROOT, read_lines
from usm.inference.model_files import pack_model, read_model
from usm.nn.pretrained.checkpoint import fetch_pretrained
from usm.nn.pretrained.features import freeze
from usm.nn.spec import SolverSpec, dump_weights
from usm.storage.location import Location

pytestmark = pytest.mark.xdist_group("small install")

PINS = re.findall(r"(?m)^[^#\s]+", (ROOT / "deploy" / "requirements-serving.txt").read_text())
ISOLATED = {"PYTHONPATH": ""}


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


def with_features(folder, encoder):
    """The English model, with a frozen encoder and new weights."""
    parts = read_model(ENGLISH)
    description, frozen = freeze(fetch_pretrained(encoder, "en"), None)
    settings = parts.spec.settings.model_copy(update={"features": encoder})
    vocabulary = replace(parts.spec.vocabulary, extras={"features": description})
    spec = SolverSpec(settings, vocabulary, frozen=frozen)
    trained = spec.trained(dump_weights(spec.build()))
    Location.of(folder).write_files(pack_model(parts._replace(spec=trained)))
    return folder


def test_the_pins_are_the_tested_ones_and_bring_no_training_stack():
    assert set(PINS) <= set((ROOT / "constraints.txt").read_text().splitlines())
    assert not closure(PINS) & {"ray", "mlflow", "mlflow-skinny", "optuna", "matplotlib"}


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["english", "chinese", "features"])
def test_it_serves_on_loopback_until_interrupted(python, kind, tmp_path, request):
    model = stored = CHINESE if kind == "chinese" else ENGLISH
    if kind == "features":
        model = with_features(tmp_path / "model", request.getfixturevalue("encoder"))
    # Among them are HTML, LaTeX, German and Chinese numerals: each needs a package of its own.
    texts = [row["text"] for row in read_lines(stored / "expected.jsonl")]
    command = (python, "-m", "usm", "serve", model, "--port", 0, "--min-precision", 0.3)
    with Started(tmp_path, *command, environment=ISOLATED, cwd=tmp_path) as server:
        expected = as_served(usm.load(model).solve_many(texts, min_precision=0.3))
        said = server.until(lambda: re.search(r"http://127\.0\.0\.1:(\d+)\n", server.output))
        client = Client(int(said[1]))
        assert client.solve(*texts) == expected
        assert b"<script>" in client.get("/").body
        server.process.send_signal(signal.SIGINT)
        assert "Traceback" not in server.finish(130)


@pytest.mark.slow
def test_a_command_that_needs_more_says_so(python, tmp_path):
    command = (python, "-m", "usm", "run", "--out", "run")
    with Started(tmp_path, *command, environment=ISOLATED, cwd=tmp_path) as process:
        assert "usm with all its dependencies" in process.finish(2)
