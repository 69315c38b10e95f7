"""Train math-word-problem solvers when labels are few.

The names in `__all__` are the public interface. Every module below this one is private.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from usm.errors import UsmError
from usm.version import __version__

if TYPE_CHECKING:
    from collections.abc import Mapping
    from os import PathLike

    from pandas import DataFrame

    from usm.inference.model import Model

__all__ = ["UsmError", "__version__", "load", "run", "sweep"]


def load(folder: str | PathLike[str]) -> Model:
    """Open a saved model, a run's folder or `"starter"`. Needs no Ray, MLflow or network."""
    from usm.inference.model import Model
    from usm.inference.model_files import read_model

    return Model(read_model(folder))


def run(
    config: Mapping[str, Any] | str | PathLike[str] | None = None,
    *,
    out: str | PathLike[str] | None = None,
    force: bool = False,
) -> dict[str, Any]:
    """Do what `usm run` does, and return the content of `result.json`.

    `config` is a YAML file or a mapping, whose keys may be nested or dotted. Without `out`, the
    run goes to a folder under `runs/` that is named after its settings. `force` replaces
    files there that usm did not write, or that someone has changed.
    """
    from usm.config.loading import given_settings
    from usm.experiment.launch import launch_run

    return dict(launch_run(given_settings(config), out, force=force))


def sweep(
    config: Mapping[str, Any] | str | PathLike[str],
    *,
    out: str | PathLike[str],
    force: bool = False,
) -> DataFrame:
    """Do what `usm sweep` does, and return the rows of `trials.csv`.

    `config` is a YAML file or a mapping, with a `sweep` section.
    """
    from pandas import DataFrame

    from usm.observer import Observer
    from usm.sweeps.findings import trial_rows
    from usm.sweeps.launch import launch_sweep
    from usm.sweeps.plan import load_plan

    return DataFrame(trial_rows(launch_sweep(load_plan(config), str(out), Observer(), force=force)))
