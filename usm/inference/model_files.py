"""The stored form of a model: a folder of JSON and safetensors, and of graphs once exported."""

import hashlib
import json
import os
from dataclasses import asdict
from functools import cache
from pathlib import Path

from usm.config.registry import SOLVERS
from usm.config.settings import SolverSettings
from usm.config.start_model import model_folder, names_starter
from usm.data.text.languages import USUAL_WRITINGS, Writing
from usm.data.text.reading_options import REVISION
from usm.data.text.scripts import HAN
from usm.errors import ModelError, UsmError
from usm.hashing import fingerprint
from usm.inference.calibration import Calibration
from usm.inference.familiarity import Familiarity
from usm.inference.graphs import is_damaged
from usm.inference.origin import Origin
from usm.inference.plausibility import Prior
from usm.inference.predictor import ModelParts
from usm.nn.spec import SolverSpec
from usm.nn.vocabulary import Vocabulary
from usm.storage.location import Files, Location
from usm.storage.migrations import MODEL_VERSION, current_model

FILES = ("model.json", "weights.safetensors", "features.safetensors", "graphs.zip")
_DESCRIPTION, _WEIGHTS, _FROZEN, _GRAPHS = FILES
STARTERS = Path(__file__).parent.parent / "starters"


def pack_model(parts: ModelParts) -> Files:
    spec = parts.spec
    assert spec.weights is not None
    description = {
        "format_version": MODEL_VERSION,
        "language": parts.writing.language,
        "script": parts.writing.script,
        "reader_revision": parts.reader_revision,
        "solver": spec.settings.model_dump(),
        "plugin": SOLVERS.package(spec.settings.name),
        "weights_sha256": hashlib.sha256(spec.weights).hexdigest(),
        "vocabulary": asdict(spec.vocabulary),
        "prior": dict(parts.prior.weights),
        "calibration": asdict(parts.calibration),
        "sign_weights": dict(parts.sign_weights),
        "familiar": parts.familiar and asdict(parts.familiar),
        "origin": asdict(parts.origin),
    }
    # A changed word or number would still load, and answer wrongly.
    description["checksum"] = fingerprint(json.loads(json.dumps(description)))
    text = json.dumps(description, separators=(",", ":"), ensure_ascii=False)
    files = {_FROZEN: spec.frozen, _GRAPHS: parts.graphs, _DESCRIPTION: text.encode()}
    return {name: content for name, content in files.items() if content} | {_WEIGHTS: spec.weights}


def model_files(folder: Location) -> Files:
    optional = (name for name in (_FROZEN, _GRAPHS) if (folder / name).exists())
    return {name: (folder / name).read() for name in (_DESCRIPTION, _WEIGHTS, *optional)}


@cache
def read_starter() -> ModelParts:
    return read_model(STARTERS / "en")._replace(sibling=read_model(STARTERS / "zh"))


def read_model(folder: str | os.PathLike[str]) -> ModelParts:
    """`folder` is a model's or a run's, or `starter`."""
    if names_starter(folder):
        return read_starter()
    if not (location := model_folder(folder)):
        raise ModelError(
            f"{folder} holds no {_DESCRIPTION}. Name a run's model folder, or `starter`."
        )
    try:
        return _unpack(model_files(location))
    except ModelError as error:
        raise ModelError(f"{folder}: {error}") from error
    except (UsmError, ValueError, KeyError, TypeError) as error:
        cause = str(error).splitlines()[0]
        raise ModelError(f"{folder} is damaged ({cause}). Copy it again from its run.") from error


def _unpack(files: Files) -> ModelParts:
    description = json.loads(files[_DESCRIPTION])
    newer = ModelError("it was saved by a newer usm. Upgrade usm to open it.")
    if description["format_version"] > MODEL_VERSION:
        raise newer
    if description.pop("checksum") != fingerprint(description):
        raise ValueError(f"{_DESCRIPTION} does not match its checksum")
    if hashlib.sha256(files[_WEIGHTS]).hexdigest() != description["weights_sha256"]:
        raise ValueError(f"{_WEIGHTS} does not match its checksum")
    description = current_model(description)
    solver, stored = description["solver"], description["vocabulary"]
    if (plugin := description["plugin"]) and solver["name"] not in SOLVERS:
        raise ModelError(
            f"its solver, {solver['name']}, is a plug-in. Install the package "
            f"{plugin['name']} (it was trained with version {plugin['version']})."
        )
    if solver["name"] not in SOLVERS or set(solver) - set(SolverSettings.model_fields):
        raise newer
    if (revision := description["reader_revision"]) > REVISION:
        raise newer
    words, cues, constants = (tuple(stored[name]) for name in ("words", "cues", "constants"))
    vocabulary = Vocabulary(words, cues, constants, stored["extras"], tuple(stored["operators"]))
    features, frozen = vocabulary.extras.get("features"), files.get(_FROZEN, b"")
    if features and hashlib.sha256(frozen).hexdigest() != features["sha256"]:
        raise ValueError(f"{_FROZEN} does not match its checksum")
    language = description["language"]
    writing = Writing(language, description.get("script") or USUAL_WRITINGS[language].script)
    settings = SolverSettings.model_validate(solver)
    if _GRAPHS in files and is_damaged(files[_GRAPHS]):
        raise ModelError(f"its {_GRAPHS} is damaged. Delete that file, and run `usm export` again.")
    return ModelParts(
        SolverSpec(settings, vocabulary, files[_WEIGHTS], frozen=frozen if features else None),
        "zh" if writing.script == HAN else "en",
        Prior(description["prior"]),
        Calibration(**description["calibration"]),
        revision,
        Familiarity(**familiar) if (familiar := description["familiar"]) else None,
        Origin(**description["origin"]),
        description["sign_weights"],
        third_language=None if writing in USUAL_WRITINGS.values() else writing,
        graphs=files.get(_GRAPHS),
    )
