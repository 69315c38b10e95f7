"""The cells of the paper's tables at the size of `preset=paper-small`, in the order to run them."""

from itertools import product
from pathlib import Path
from typing import NamedTuple

from usm.config.dotted import Flat, flatten
from usm.report.names import FOLD, dataset_name, method_name
from usm.sweeps.plan import load_plan

TUNE_CONFIGS = Path(__file__).parents[2] / "tune_configs"
PARTS = {
    "gts": "GTS at 25% in Tables 1, 3 and 4",
    "solvers": "the other solvers at 25% in Table 1",
    "baselines": "FixMatch and Mean Teacher, with GTS at 25%",
    "ratios": "the rest of Table 1",
    "seeds": "two more seeds of `gts`",
    "mawps": "Table 2",
    "search": "the search, which counts once all its trials have ended",
    "ablations": "the rest of Tables 3 and 4",
}
SOLVERS = ("GTS", "DNS", "GRAPH2TREE", "GROUP_ATT", "S_ALIGNED")
PRINTED, CORRECTED = "variance", "relative_variance"
BASELINES = {"fixmatch": "FixMatch", "mean_teacher": "Mean Teacher"}  # by `loss.name`

_SMALL = ["preset=paper-small", "promotion=always", "control=true", "data.phrases=neighbours"]
# A quarter of MAWPS is six batches, for which the preset's steps would be hundreds of epochs.
_FOR_MAWPS: Flat = {
    "training.least_steps": 600,
    "training.student_least_steps": 200,
    "paraphraser.epochs": 20,
}


class Cell(NamedTuple):
    """One run. `measure` is empty where nothing is selected, and `repeat` is its seed or fold."""

    data: str
    method: str
    measure: str
    ratio: float
    repeat: int

    @classmethod
    def of(cls, settings: Flat) -> "Cell":
        ratio, fold = settings["data.label_ratio"], FOLD.search(settings["data.train"])
        is_supervised = settings["rounds"] == 0 or ratio == 1
        method, _ = method_name("teacher" if is_supervised else "final", settings, {})
        method = method.replace(" with ", "-")  # a loss is a recipe, as in `GTS-fixmatch`
        measure = "" if is_supervised else settings["selection.measure"]
        repeat = int(fold[0][-1]) if fold else settings["seed"]
        return cls(dataset_name(settings), method, measure, ratio, repeat)

    @property
    def solver(self) -> str:
        return self.method.split("-")[0]

    @property
    def recipe(self) -> str:
        """Such as `USM-w/o-QG`. It is empty for supervised training."""
        return self.method.partition("-")[2]

    @property
    def part(self) -> str:
        if self.data == "MAWPS":
            return "mawps"
        if self.recipe in BASELINES:
            return "baselines"
        if (self.solver, self.ratio) == ("GTS", 0.25):
            return "seeds" if self.repeat else "gts"
        if self.measure == CORRECTED or self.recipe not in ("", "USM"):
            return "ablations"
        return "solvers" if self.ratio == 0.25 else "ratios"

    def __str__(self) -> str:
        return " ".join(str(value) for value in self if value != "")


def planned(data_dir: str = "data") -> dict[Cell, Flat]:
    """Return the cells of `table1.yaml` to `table4.yaml`, each with its settings."""
    cells: dict[Cell, Flat] = {}
    tables = [*product([1, 2], [PRINTED]), *product([3, 4], [PRINTED, CORRECTED])]
    for table, measure in tables:
        overrides = [*_SMALL, f"data_dir={data_dir}", f"selection.measure={measure}"]
        for entry in load_plan(TUNE_CONFIGS / f"table{table}.yaml", overrides).cells:
            cell, settings = Cell.of(flatten(entry.config().model_dump())), dict(entry.settings)
            if cell.solver == "DNS":  # as in Table 4, so that all tables share its teacher
                settings["solver.decoding_rules"] = False
            if cell.data == "MAWPS":
                settings |= _FOR_MAWPS
            if cell.solver in SOLVERS and (cell.part in ("seeds", "mawps") or cell.repeat == 0):
                cells.setdefault(cell, settings)
    usm = Cell("Math23K", "GTS-USM", PRINTED, 0.25, 0)
    for loss in BASELINES:
        changes = {"loss.name": loss, "selection.strategy": "all", "reward.alpha": 0}
        cells[usm._replace(method=f"GTS-{loss}")] = cells[usm] | changes
    return dict(sorted(cells.items(), key=lambda item: _place(item[0])))


def _place(cell: Cell) -> tuple[object, ...]:
    part, solver = list(PARTS).index(cell.part), SOLVERS.index(cell.solver)
    return part, solver, cell.ratio, cell.recipe != "USM", cell.repeat
