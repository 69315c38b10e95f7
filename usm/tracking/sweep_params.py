"""The parameters of a sweep's parent run."""

import json
import re
from collections.abc import Sequence
from itertools import count

from usm.config.dotted import flatten
from usm.config.search_space import SweepSettings
from usm.config.settings import Config
from usm.credentials import without_credentials
from usm.tracking.run_log import Record

_LONGEST = 5000  # characters. MLflow refuses much more.


def sweep_params(
    sweep: SweepSettings, cells: Sequence[Config], earlier: Record | None
) -> dict[str, str]:
    """Return the settings that all trials share, and the sweep's own.

    MLflow lets no parameter change, so where a resumed sweep has another value, that is `NAME.2`.
    """
    first, *others = (flatten(cell.model_dump(exclude={"tracking"})) for cell in cells)
    values = {
        name: value
        for name, value in first.items()
        if name not in sweep.search and all(other.get(name, ...) == value for other in others)
    }
    section = sweep.model_dump(mode="json", exclude_none=True)
    for part in ("grid", "search"):
        section |= {f"{part}.{name}": value for name, value in section.pop(part).items()}
    values |= {f"sweep.{name}": value for name, value in section.items()}
    params = dict(earlier.params) if earlier else {}
    for name, value in without_credentials(values).items():
        text = json.dumps(value, ensure_ascii=False) if isinstance(value, dict) else str(value)
        _add(params, re.sub(r"[^\w.-]", "_", name), text[:_LONGEST])
    return params


def _add(params: dict[str, str], name: str, text: str) -> None:
    latest = None
    for number in count(1):
        numbered = name if number == 1 else f"{name}.{number}"
        if numbered not in params:
            break
        latest = params[numbered]
    if text != latest:
        params[numbered] = text
