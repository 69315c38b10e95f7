"""The settings of a sweep: the `sweep` section of its file."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from usm.config.settings import Section
from usm.storage.objectives import Objective

LABEL_RATIO = "data.label_ratio"


class Range(Section):
    """Either `low` and `high`, or `choices`. A whole-number setting gets whole numbers."""

    low: float | None = None
    high: float | None = None
    log: bool = False
    choices: list[str | bool | int | float | None] | None = Field(default=None, min_length=1)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.choices is None and (self.low is None or self.high is None or self.low > self.high):
            raise ValueError("give a list of choices, or low and high with low at most high")
        if self.choices is not None and (self.low, self.high) != (None, None):
            raise ValueError("give either choices, or low and high")
        if self.log and (self.low or 0) <= 0:
            raise ValueError("a log range needs low above 0")
        return self

    def __contains__(self, value: Any) -> bool:
        return value in self.choices if self.choices else bool(self.low <= value <= self.high)

    def nearest(self, value: Any) -> Any:
        if self.low is None or self.high is None:
            return value if value in self else self.extremes[0]
        return self.low if value is None else min(max(value, self.low), self.high)

    @property
    def extremes(self) -> list[Any]:
        return self.choices or [self.low, self.high]


Axis = Annotated[list[Any] | dict[str, dict[str, Any]], Field(min_length=1)]


class SweepSettings(Section):
    description: str | None = None
    """What the sweep is for, and what it leaves out. Reports and MLflow show it."""
    grid: dict[str, Axis] = {}
    """Axes of conditions: a setting with its values, a `{placeholder}` with its values, or any
    name with named groups of settings."""
    repeats: list[str] = ["seed", "fold"]
    """The axes to average over, where the grid has them."""
    baseline: str | float | dict[str, Any] | None = None
    """A label of the grid, or `{axis: label}`, from which to give every other's difference."""
    search: dict[str, Range] = {}
    """Settings that Optuna searches inside each cell."""
    objective: Objective | None = None
    """What trials are judged by: `valid_accuracy`, `valid_probability`, `cross_validated_accuracy`
    or `cross_validated_probability`. Unset: the last in a search, and the first in a plain grid."""
    sampler: Literal["tpe", "gp", "qmc", "random"] = "tpe"
    """Optuna's sampler: `tpe` and `gp` close in on good values, `qmc` covers the ranges evenly,
    and `random` draws from them."""
    trials: int = Field(default=8, ge=1)
    """Trials in each cell, the first at the starting settings. With no search, a cell has one."""
    max_hours: float | None = Field(default=None, gt=0)
    """No trial starts that would end after the command has run for so long."""
    stages: str | None = None
    """A folder or URI for stored stages, which sweeps can share. Unset: `stages/` in `--out`."""
    concurrent: int | None = Field(default=None, ge=1)
    """Most trials at a time. Unset: as many as fit."""
    early_stopping: bool = True
    """Stop a trial that, after a round, is below the median of its cell's other trials."""
