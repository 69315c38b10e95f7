"""A trained solver as users meet it: a folder that answers problems on a CPU, offline."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Callable, Sequence
from dataclasses import asdict

import torch

from usm.data.problem import Language, Problem
from usm.errors import DataError, ModelError, UsmError
from usm.evaluation.decoding import Solution, solve_problems
from usm.settings import SolverSettings
from usm.solvers.blueprint import Blueprint
from usm.solvers.registry import SOLVERS
from usm.solvers.vocabulary import Vocabulary
from usm.storage import Files, Location

FORMAT_VERSION = 1
_DESCRIPTION, _WEIGHTS = "model.json", "weights.safetensors"


class Model:
    """Open one with `usm.load`. `solve` and `solve_many` are public."""

    def __init__(self, blueprint: Blueprint, language: Language) -> None:
        with torch.random.fork_rng(devices=[]):  # loading leaves the caller's random state alone
            self._solver = blueprint.build().eval()
        self._language = language

    def solve(self, text: str) -> Solution:
        """Solve one problem. One that cannot be solved gets a `reason`, not an exception."""
        return self.solve_many([text])[0]

    def solve_many(self, texts: Sequence[str]) -> list[Solution]:
        """Solve problems in batches, which is much faster than one at a time."""
        return self.solve_problems([_read(text) for text in texts])

    def solve_problems(
        self, problems: Sequence[Problem | str], advance: Callable[[int], None] = lambda done: None
    ) -> list[Solution]:
        """Private. A string stands for a problem that could not be read, and says why."""
        return solve_problems(self._solver, self._language, problems, advance)

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> Model:
        location = Location.of(folder)
        if (location / "model" / _DESCRIPTION).exists():
            location = location / "model"
        if not (location / _DESCRIPTION).exists():
            raise ModelError(f"{folder} holds no {_DESCRIPTION}. Name a run's model folder.")
        try:
            return cls(
                *unpack_model({name: (location / name).read() for name in (_DESCRIPTION, _WEIGHTS)})
            )
        except ModelError as error:
            raise ModelError(f"{folder}: {error}") from error
        except (UsmError, ValueError, KeyError, TypeError, RuntimeError) as error:
            cause = str(error).splitlines()[0]
            raise ModelError(
                f"{folder} is damaged ({cause}). Copy it again from its run."
            ) from error


def pack_model(blueprint: Blueprint, language: Language) -> Files:
    assert blueprint.weights is not None
    description = {
        "format_version": FORMAT_VERSION,
        "language": language,
        "solver": blueprint.settings.model_dump(),
        "weights_sha256": hashlib.sha256(blueprint.weights).hexdigest(),
        "vocabulary": asdict(blueprint.vocabulary),
    }
    text = json.dumps(description, indent=1, ensure_ascii=False)
    return {_DESCRIPTION: text.encode(), _WEIGHTS: blueprint.weights}


def unpack_model(files: Files) -> tuple[Blueprint, Language]:
    description = json.loads(files[_DESCRIPTION])
    if (
        description["format_version"] > FORMAT_VERSION
        or description["solver"]["name"] not in SOLVERS
    ):
        raise ModelError("it was saved by a newer usm. Upgrade usm to open it.")
    if hashlib.sha256(files[_WEIGHTS]).hexdigest() != description["weights_sha256"]:
        raise ValueError(f"{_WEIGHTS} does not match its checksum")
    stored = description["vocabulary"]
    vocabulary = Vocabulary(tuple(stored["words"]), tuple(stored["constants"]), stored["extras"])
    settings = SolverSettings.model_validate(description["solver"])
    return Blueprint(settings, vocabulary, files[_WEIGHTS]), description["language"]


def _read(text: str) -> Problem | str:
    try:
        return Problem.from_text(text)
    except DataError as error:
        return str(error)
