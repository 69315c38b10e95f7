"""The stored state of a sweep and its trials, which sweeps write and reports read."""

from collections.abc import Collection, Mapping
from typing import Any, Literal

from pydantic import BaseModel, Field

from usm.errors import UsmError
from usm.storage.location import Location
from usm.storage.migrations import SWEEP_VERSION, current_sweep
from usm.storage.objectives import METRICS, Outcome, read_outcomes

SWEEP_STATE = "sweep.json"

ACCURACY, LABELS = "best_valid_answer_accuracy", "label_count"


class Trial(BaseModel):
    """`cell` is the name that its cell first got. `curve` is the objective after each round.

    `is_start` marks a search's starting settings. `outcomes` are stored in the trial's folder.
    """

    cell: str
    number: int
    conditions: dict[str, Any]
    params: dict[str, Any]
    status: Literal["running", "complete", "stopped", "failed"] = "running"
    curve: dict[int, float] = {}
    metrics: dict[str, int | float | None] = {}
    error: str | None = None
    started: float = 0
    seconds: float | None = None
    is_start: bool = False
    outcomes: list[Outcome] = Field(default=[], exclude=True)

    @property
    def name(self) -> str:
        return f"{self.cell[:8]}-{self.number}"

    @property
    def title(self) -> str:
        return describe(self.conditions | self.params) or "the settings as given"

    @property
    def folder(self) -> str:
        return f"trials/{self.name}"

    @property
    def has_result(self) -> bool:
        return self.status in ("complete", "stopped")

    @property
    def accuracy(self) -> float:
        """On validation data."""
        return self.metrics[ACCURACY] or 0.0

    @property
    def labels(self) -> float:
        return self.metrics[LABELS] or 0

    def conditions_without(self, axes: Collection[str]) -> dict[str, Any]:
        return {axis: label for axis, label in self.conditions.items() if axis not in axes}


class SweepState(BaseModel):
    """Trials of cells that are no longer in `cells` stay, in case those come back.

    `searches` holds each cell's `sweep.search`, and `importances` how much Optuna finds each
    searched setting to matter. `baseline` maps some axes of the grid to the label to compare with.
    `at_once` is the most trials that the command has run at the same time.
    """

    format_version: int = SWEEP_VERSION
    description: str | None = None
    cells: list[str] = []
    searches: dict[str, dict[str, Any]] = {}
    repeats: list[str] = ["seed", "fold"]
    baseline: dict[str, Any] = {}
    objective: str = "valid_accuracy"
    importances: dict[str, dict[str, float]] = {}
    stages: str | None = None
    at_once: int = 1
    trials_per_cell: int = 0
    trials: list[Trial] = []

    @classmethod
    def read(cls, folder: Location) -> "SweepState":
        if not (file := folder / SWEEP_STATE).exists():
            return cls()
        try:
            state = cls.model_validate(current_sweep(file.read_versioned(SWEEP_VERSION)))
        except ValueError as error:
            raise UsmError(f"{file} is damaged. Restore it or delete it.") from error
        for trial in (trial for trial in state.trials if trial.has_result):
            trial.outcomes = read_outcomes(folder / trial.folder)
        return state

    def write(self, folder: Location) -> None:
        (folder / SWEEP_STATE).write(self.model_dump_json(indent=1))

    def of_cell(self, cell: str) -> list[Trial]:
        return [trial for trial in self.trials if trial.cell == cell]

    def current(self) -> list[Trial]:
        return [trial for cell in self.cells for trial in self.of_cell(cell)]

    def unstarted(self) -> int:
        return sum(max(0, self.trials_per_cell - len(self.of_cell(cell))) for cell in self.cells)

    def score(self, trial: Trial) -> float:
        """Return the objective."""
        return trial.metrics[METRICS[self.objective]] or 0.0


def describe(settings: Mapping[str, Any]) -> str:
    return " ".join(f"{key}={describe_value(value)}" for key, value in settings.items())


def describe_value(value: object) -> str:
    return f"{value:.3g}" if isinstance(value, float) else str(value)
