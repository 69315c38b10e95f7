"""One run in two small tables and a sentence, for the console and the page alike."""

import statistics
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple, cast, get_args

from usm.evaluation.intervals import Interval
from usm.storage.results import Gain, ModelName, Result, Scores

NOTHING = "-"

_NEARLY_ALL = 0.9  # of the pool. A selection this large is not expected to beat the pool.

_CONCLUSIONS = {
    "yes": "The unlabeled data helped.",
    "perhaps": "The unlabeled data may have helped, but the gain could be chance.",
    "no": "The unlabeled data did not help.",
    "worse": "The unlabeled data did harm.",
}


class Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]

    @classmethod
    def of(cls, rows: Sequence[Mapping[str, str]], *, drop_empty: bool = False) -> "Table":
        """Each row has its cells by heading."""
        header = list(rows[0]) if rows else []
        if drop_empty:
            header = [name for name in header if any(row[name] != NOTHING for row in rows)]
        return cls(header, [[row[name] for name in header] for row in rows])


def percent(share: float | None) -> str:
    return NOTHING if share is None else f"{100 * share:.1f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def spread(interval: Interval | None, sign: str = "") -> str:
    if interval is None:
        return NOTHING
    margin = f" ± {100 * interval.margin:.1f}" if interval.margin else ""
    return f"{100 * interval.mean:{sign}.1f}{margin}"


def sample_size(sizes: Collection[int | None]) -> str:
    """Return the mean of the sizes, if all are known."""
    known = [size for size in sizes if size is not None]
    return f"{statistics.fmean(known):,.0f}" if len(known) == len(sizes) else "unknown"


def describe_counts(counts: Mapping[str, int]) -> str:
    names = {"valid": "validation", "variant": "variants"}
    told = {name: f"{count:,} {names.get(name, name)}" for name, count in counts.items()}
    if told.pop("answer_only", None):
        told["labeled"] += f" ({counts['answer_only']:,} by an answer key alone)"
    return ", ".join(told.values())


def rounds_table(result: Result) -> Table:
    rows = [["teacher", *[NOTHING] * 4, percent(result["teacher"]["valid"]["answer_accuracy"])]]
    rows += [
        [
            str(summary["round"]),
            NOTHING if summary["beta"] is None else f"{summary['beta']:.2g}",
            f"{summary['selected']:,}",
            sample_size([summary["pseudo_labels_checked"]]),
            percent(summary["pseudo_label_accuracy"]),
            percent(summary["valid_answer_accuracy"]),
        ]
        for summary in result["rounds"]
    ]
    rows[result["best_round"]][0] += " (kept)"
    header = ["round", "beta", "pseudo-labels selected", "of those, with a hidden label"]
    header += ["of those, correct (%)", "validation accuracy (%)"]
    if all(summary["beta"] is None for summary in result["rounds"]):
        for row in (header, *rows):
            del row[1]
    return Table(header, rows)


def scores_table(result: Result) -> Table:
    tested, rows = result["final"]["count"], []
    learned, twin_free = result["counts"]["test"] - tested, result["final"]["twin_free"]["count"]
    problems = counted(tested or result["counts"]["valid"], f"{scored_on(result)} problem")
    for name, scores in models_of(result).items():
        accuracies = scores if tested else scores["valid"]
        row = {
            f"on {problems}": name.replace("_", " "),
            "equation accuracy (%)": percent(accuracies["equation_accuracy"]),
            "answer accuracy (%)": percent(accuracies["answer_accuracy"]),
        }
        if tested:
            share = scores["twin_free"]["answer_accuracy"]
            row[f"on the {twin_free:,} without a twin in training (%)"] = percent(share)
        if learned:
            share = scores["with_learned"]["answer_accuracy"]
            row[f"with the {learned:,} that it has learned (%)"] = percent(share)
        rows.append(row)
    return Table.of(rows)


def analysis_table(columns: Mapping[str, Mapping[str, Any]]) -> Table:
    """Each column is the test scores of one model."""
    models, rows = list(columns.values()), []
    for name in ("precision", "recall", "F1"):
        cells = [percent(scores[f"macro_{name.lower()}"]) for scores in models]
        rows.append([f"macro {name} of equation tokens (%)", *cells])
    for key, unit in {"by_operator_count": "operators", "by_text_length": "words"}.items():
        for size, group in models[0][key].items():
            problems = counted(group["count"], "problem")
            title = f"accuracy on the {problems} with {size} {unit} (%)"
            cells = [percent(scores[key][size]["answer_accuracy"]) for scores in models]
            rows.append([title, *cells])
    errors = {"same_length": "the right length", "same_tokens": "the right tokens in a wrong order"}
    for key, name in errors.items():
        cells = [str(scores["order_errors"][key]) for scores in models]
        rows.append([f"wrong equations of {name}", *cells])
    return Table(["analysis", *columns], rows)


def verdict(result: Result) -> str:
    if not is_measured(result) and result["counts"]["labeled"]:
        return (
            "The model of training.start_from has learned every label, so nothing is left to "
            "measure this one on. Name new problems as data.valid or data.test."
        )
    if not is_measured(result):
        return (
            "The model learned from model-labelled proposals alone. With no gold labels, its "
            "accuracy is unmeasured and its confidence uncalibrated: name some as data.valid."
        )
    sentences = [*_on_sources(result), _self_training(result)]
    sentences += [*_on_promotion(result), *_on_selection(result)]
    if learned := result["counts"].get("learned"):
        sentences.append(
            f"The scores leave out {counted(learned, 'test problem')} that the model of "
            "training.start_from had learned."
        )
    if result["rounds"] and (closed := result.get("gap_closed")) is not None:
        sentences.append(
            f"Self-training closed {closed:.0%} of the gap between the teacher and the ceiling, "
            "which had the hidden labels too."
        )
    return " ".join(sentences)


def scored_on(result: Result) -> str:
    return "test" if result["counts"]["test"] else "validation"


def is_measured(result: Result) -> bool:
    return bool(result["counts"]["test"] or result["counts"]["valid"])


def proposals_table(result: Result) -> Table:
    """How far each level of agreement was believed, and what each round kept."""
    proposals = result["proposals"]
    rows = [
        [level["agreement"], f"{level['answers']:,}", percent(level["estimated_accuracy"])]
        for level in proposals["levels"]
    ]
    if proposals["standing_in"]:
        rows.append(["taken as the teacher's labels", f"{proposals['standing_in']:,}", NOTHING])
    for summary in result["rounds"]:
        if "proposals_kept" in summary:
            kept, overruled = summary["proposals_kept"], summary["solver_overruled"]
            rows.append([f"kept in round {summary['round']}", f"{kept:,}", NOTHING])
            rows.append(["of those, unlike the solver's own answer", f"{overruled:,}", NOTHING])
    return Table(["model-labelled proposals", "answers", "estimated accuracy (%)"], rows)


def _on_keys(result: Result) -> Iterator[str]:
    keys = result["keys"]
    searched = counted(keys["searched"], "answer key")
    yield f"Equations were found for {keys['with_equation']:,} of {searched}."
    if wrong := keys.get("left_out_as_wrong"):
        ids = ", ".join(wrong[:10]) + (", ..." if len(wrong) > 10 else "")
        left_out = counted(len(wrong), "key")
        yield f"The run left out {left_out} that looked wrong (ids {ids}). See `usm doubts`."
    if not result.get("gain_from_keys") and result["counts"]["labeled"] > keys["searched"]:
        yield "Set control=true to measure what they add to the equations."


class LabelSource(NamedTuple):
    """How a report words the labels of one source, beside the gold equations."""

    name: str  # a result has their summary under NAME, and their gain under gain_from_NAME
    gain: str
    tally: str = ""  # their entry in the result's counts
    noun: str = ""
    remarks: Callable[[Result], Iterator[str]] | None = None
    table: Callable[[Result], Table] | None = None


_SOURCES = (
    LabelSource(
        "keys",
        gain="the keys gave {} over the equations alone, with as many updates",
        tally="answer_only",
        noun="answer key",
        remarks=_on_keys,
    ),
    LabelSource(
        "proposals",
        gain="the model-labelled proposals gave {} over the same run without them",
        tally="proposed",
        noun="model-labelled proposal",
        table=proposals_table,
    ),
    LabelSource("added", gain="the labels of data.added gave the teacher {}"),
)


def count_by_source(result: Result) -> dict[str, int]:
    """Count the labels that are no gold equations, by the noun for one of them."""
    return {
        source.noun: result["counts"].get(source.tally, 0) for source in _SOURCES if source.tally
    }


def training_tables(result: Result) -> dict[str, Table]:
    tables = {"Rounds": rounds_table(result)} if result["rounds"] else {}
    for source in _SOURCES:
        if source.table and source.name in result:
            tables[source.name.capitalize()] = source.table(result)
    return tables


def _on_sources(result: Result) -> Iterator[str]:
    for source in _SOURCES:
        if source.remarks and source.name in result:
            yield from source.remarks(result)
        if gain := cast(Gain | None, result.get(f"gain_from_{source.name}")):
            effect = source.gain.format(_points(gain))
            yield f"On {scored_on(result)} data, {effect} (paired 95% interval)."


def _on_promotion(result: Result) -> Iterator[str]:
    scores = [result["teacher"]["valid"]["answer_accuracy"]]
    scores += [summary["valid_answer_accuracy"] for summary in result["rounds"]]
    kept = result["best_round"]
    if (scores[kept] or 0) < max(score or 0 for score in scores[: kept + 1]):
        yield (
            f"Round {kept} was kept although an earlier model has a higher validation accuracy: a "
            "student replaces its teacher unless the setting `promotion` rejects it, and by "
            "default that takes a loss too large to be chance."
        )


def _on_selection(result: Result) -> Iterator[str]:
    for summary in result["rounds"]:
        selected, whole = summary["valid_selection_accuracy"], summary["valid_pool_accuracy"]
        if not summary["valid_selected"] or selected is None or whole is None:
            continue
        is_a_choice = summary["selected"] < _NEARLY_ALL * result["counts"]["unlabeled"]
        if is_a_choice and selected <= whole < 1:
            yield (
                f"Round {summary['round']}'s selection is no more precise than the pool: of the "
                f"{summary['valid_selected']:,} validation problems that it would select, "
                f"{selected:.0%} are right, against {whole:.0%} of all."
            )
            return


def _self_training(result: Result) -> str:
    if not result["rounds"]:
        return "There was no self-training: the model learned from labeled problems alone."
    if result["best_round"] == 0:
        selected = result["rounds"][0]["selected"]
        cause = "The student fell short on validation data" if selected else "Nothing was selected"
        return f"{cause}, so the teacher is the final model: the unlabeled data did not help."
    assert result["gain"]  # the run has problems to measure it on
    gain = Interval(**result["gain"])
    text = f"The final model is the student of round {result['best_round']}"
    if gain.mean < 0:
        text += ", and it is worse than its teacher"
        if not gain.is_clear:
            text += ", though that could be chance"
    text += (
        f". On {scored_on(result)} data it differs from the teacher by {_points(result['gain'])}"
    )
    if over_control := result["gain_over_control"]:
        finding = has_helped([gain, Interval(**over_control)])
        return (
            f"{text}, and from the control, which had as many updates without the pool, by "
            f"{_points(over_control)} (paired 95% intervals). {_CONCLUSIONS[finding]}"
        )
    text += " (paired 95% interval)."
    if gain.mean > 0:
        text += " Longer training may explain part of that. Set control=true to find out."
    return text


def has_helped(gains: Collection[Interval]) -> Literal["yes", "perhaps", "no", "worse"]:
    """The finding is "yes" only if every interval lies above zero."""
    if all(gain.is_clear and gain.mean > 0 for gain in gains):
        return "yes"
    if all(gain.is_clear and gain.mean < 0 for gain in gains):
        return "worse"
    return "perhaps" if all(gain.mean > 0 for gain in gains) else "no"


def models_of(result: Result) -> dict[str, Scores]:
    names: tuple[ModelName, ...] = get_args(ModelName)
    return {name: scores for name in names if (scores := result.get(name))}


def _points(gain: Gain) -> str:
    return f"{spread(Interval(**gain), '+')} points"
