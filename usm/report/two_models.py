"""A comparison of two models as sentences, tables and a page."""

from collections.abc import Mapping, Sequence
from typing import Any

from usm.evaluation.coverage import cuts, outcomes_of
from usm.evaluation.intervals import Interval
from usm.evaluation.paired_models import Pair
from usm.inference.predictor import ModelParts
from usm.report.groups import EMPTY, NOT_REACHED
from usm.report.problems import on_other_columns, problems_page, warnings_on
from usm.report.summary import Table, counted, percent, spread

Comparison = Mapping[str, Any]

_VERDICTS = {
    "better": "The new model is better.",
    "worse": "The new model is worse.",
    "undecided": "Neither model is clearly better.",
}
_CHANGES = {
    "broken": (-1, "The old model is right, and the new one is not."),
    "fixed": (1, "The new model is right, and the old one is not."),
}


def conclusion(found: Comparison) -> list[str]:
    sentences = [
        _VERDICTS[found["verdict"]],
        f"On {counted(found['count'], 'labeled problem')}, the new one's accuracy differs by "
        f"{_points(found)} points (paired 95% interval). "
        f"It fixes {counted(found['fixed'], 'problem')} and breaks {found['broken']:,}.",
    ]
    if found["learned"]:
        sentences.append(
            f"That leaves out {counted(found['learned'], 'row')} that a model has learned."
        )
    if found["copies"]:
        sentences.append(
            f"Each problem counts once, which leaves out {counted(found['copies'], 'row')}."
        )
    return sentences


def scores_table(found: Comparison) -> Table:
    sides = [found[side] for side in Pair._fields]
    names = {
        "answer_accuracy": "answer accuracy (%)",
        "calibration_error": "calibration error (points)",
        "coverage": "problems answered (%)",
    }
    rows = [[title, *(percent(side[name]) for side in sides)] for name, title in names.items()]
    for precision in sides[0]["coverage_at_precision"]:
        reached = (side["coverage_at_precision"][precision] for side in sides)
        cells = (percent(cut["coverage"]) if cut else NOT_REACHED for cut in reached)
        rows.append([f"answered at a precision of {precision} (%)", *cells])
    return Table(["score", *Pair._fields], rows)


def group_tables(found: Comparison) -> dict[str, Table]:
    def cells(value: str, group: Comparison) -> list[str]:
        accuracies = [percent(group[side]["answer_accuracy"]) for side in Pair._fields]
        count, *changes = (f"{group[name]:,}" for name in ("count", "fixed", "broken"))
        return [value or EMPTY, count, _points(group), *accuracies, *changes]

    header = ["problems", "difference (points)", "old (%)", "new (%)", "fixed", "broken"]
    return {
        column: Table([column, *header], [cells(value, group) for value, group in groups.items()])
        for column, groups in found.get("by", {}).items()
    }


def comparison_page(
    pairs: Sequence[Pair],
    found: Comparison,
    models: Sequence[ModelParts],
    names: Sequence[str],
    file: str,
) -> str:
    curves, warnings = {}, []
    for side, attempts, parts in zip(Pair._fields, zip(*pairs, strict=True), models, strict=True):
        rows, solutions, grades = zip(*attempts, strict=True)
        curves[side] = cuts(outcomes_of(solutions, grades))
        warnings += [f"{side.capitalize()} model: {text}" for text in warnings_on(parts, rows)]
    surest_first = sorted(pairs, key=lambda pair: -(pair.new.solution.confidence or 0))
    return problems_page(
        "two_models.html",
        title=f"From {names[0]} to {names[1]}, on {file}",
        names=names,
        notes=on_other_columns([pair.new.row for pair in pairs], found.get("by", {})),
        warnings=warnings,
        conclusion=conclusion(found),
        count=len(pairs),
        scores=scores_table(found),
        curves=curves,
        groups=found.get("by", {}),
        tables=group_tables(found),
        changes={
            name: (explanation, [pair for pair in surest_first if pair.change == change])
            for name, (change, explanation) in _CHANGES.items()
        },
    )


def _points(found: Comparison) -> str:
    return spread(Interval(**found["difference"], size=found["count"]), "+")
