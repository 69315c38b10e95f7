"""The stored state of a sweep: its trials and how each went.

Sweeps write it and reports read it.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from pydantic import BaseModel

from usm.errors import UsmError
from usm.storage.location import Location
from usm.storage.migrations import SWEEP_VERSION, current_sweep

SWEEP_STATE = "sweep.json"

ACCURACY, LABELS = "best_valid_answer_accuracy", "label_count"


class Trial(BaseModel):
    """`cell` is the name that its cell first got. `curve` is the best accuracy after each round."""

    cell: str
    number: int
    conditions: dict[str, Any]
    params: dict[str, Any]
    status: Literal["running", "complete", "stopped", "failed"] = "running"
    curve: dict[int, float] = {}
    metrics: dict[str, int | float | None] = {}
    error: str | None = None
    seconds: float | None = None

    @property
    def name(self) -> str:
        return f"{self.cell[:8]}-{self.number}"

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


class SweepState(BaseModel):
    """Trials of cells that are no longer in `cells` stay, in case those come back.

    `searches` are each cell's `sweep.search`. `baseline` has a label for some axes.
    """

    format_version: int = SWEEP_VERSION
    description: str | None = None
    cells: list[str] = []
    searches: dict[str, dict[str, Any]] = {}
    repeats: list[str] = ["seed", "fold"]
    baseline: dict[str, Any] = {}
    trials_per_cell: int = 0
    trials: list[Trial] = []

    @classmethod
    def read(cls, folder: Location) -> "SweepState":
        if not (folder / SWEEP_STATE).exists():
            return cls()
        try:
            return cls.model_validate(
                current_sweep((folder / SWEEP_STATE).read_versioned(SWEEP_VERSION))
            )
        except ValueError as error:
            raise UsmError(
                f"{folder / SWEEP_STATE} is damaged. Restore it or delete it."
            ) from error

    def write(self, folder: Location) -> None:
        (folder / SWEEP_STATE).write(self.model_dump_json(indent=1))

    def of_cell(self, cell: str) -> list[Trial]:
        return [trial for trial in self.trials if trial.cell == cell]

    def current(self) -> list[Trial]:
        return [trial for cell in self.cells for trial in self.of_cell(cell)]

    def unstarted(self) -> int:
        return sum(max(0, self.trials_per_cell - len(self.of_cell(cell))) for cell in self.cells)

    def chosen(self) -> list[Trial]:
        """Return each cell's best trial or, where label counts differ, its Pareto front."""
        return [trial for cell in self.cells for trial in _front(self.of_cell(cell))]


def describe(settings: Mapping[str, Any]) -> str:
    return " ".join(
        f"{key}={value:.3g}" if isinstance(value, float) else f"{key}={value}"
        for key, value in settings.items()
    )


def _front(trials: Sequence[Trial]) -> list[Trial]:
    front: list[Trial] = []
    finished = (trial for trial in trials if trial.has_result)
    for trial in sorted(finished, key=lambda each: (each.labels, -each.accuracy, each.number)):
        if not front or trial.accuracy > front[-1].accuracy:
            front.append(trial)
    return front
