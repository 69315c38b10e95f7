"""One run in two small tables and a sentence, for the console and the page alike."""

import statistics
from collections.abc import Collection, Iterator, Mapping
from typing import Literal, NamedTuple

from usm.evaluation.intervals import Interval
from usm.storage.results import Result

NOTHING = "-"

_NEARLY_ALL = 0.9  # of the pool. Such a selection is not meant to differ from it.

_CONCLUSIONS = {
    "yes": "The unlabeled data helped.",
    "perhaps": "The unlabeled data may have helped, but the gain could be chance.",
    "no": "The unlabeled data did not help.",
    "worse": "The unlabeled data did harm.",
}


class Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]


def percent(share: float | None) -> str:
    return NOTHING if share is None else f"{100 * share:.1f}"


def spread(interval: Interval, sign: str = "") -> str:
    margin = f" ± {100 * interval.margin:.1f}" if interval.margin else ""
    return f"{100 * interval.mean:{sign}.1f}{margin}"


def sample_size(sizes: Collection[int | None]) -> str:
    """Return their mean, if all are known."""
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
            str(each["round"]),
            NOTHING if each["beta"] is None else f"{each['beta']:.2g}",
            f"{each['selected']:,}",
            sample_size([each["pseudo_labels_checked"]]),
            percent(each["pseudo_label_accuracy"]),
            percent(each["valid_answer_accuracy"]),
        ]
        for each in result["rounds"]
    ]
    rows[result["best_round"]][0] += " (kept)"
    header = ["round", "beta", "pseudo-labels selected", "of those, with a hidden label"]
    header += ["of those, correct (%)", "validation accuracy (%)"]
    if all(each["beta"] is None for each in result["rounds"]):
        for row in (header, *rows):
            del row[1]
    return Table(header, rows)


def scores_table(result: Result) -> Table:
    tested, rows = result["final"]["count"], []
    learned = result["counts"]["test"] - tested
    for name in models_of(result):
        scores = result[name] if tested else result[name]["valid"]
        shares = [scores["equation_accuracy"], scores["answer_accuracy"]]
        shares += [scores["twin_free"]["answer_accuracy"]] if tested else []
        shares += [scores["with_learned"]["answer_accuracy"]] if learned else []
        rows.append([name.replace("_", " "), *map(percent, shares)])
    header = ["equation accuracy (%)", "answer accuracy (%)"]
    if not tested:
        return Table([f"on {result['counts']['valid']:,} validation problems", *header], rows)
    twin_free = f"on the {result['final']['twin_free']['count']:,} without a twin in training (%)"
    header += [twin_free, *[f"with the {learned:,} that it has learned (%)"] * bool(learned)]
    return Table([f"on {tested:,} test problems", *header], rows)


def analysis_table(columns: dict[str, Result]) -> Table:
    """Each column is the test scores of one model."""

    rows = [
        [
            f"macro {name} of equation tokens (%)",
            *(percent(scores[f"macro_{name.lower()}"]) for scores in columns.values()),
        ]
        for name in ("precision", "recall", "F1")
    ]
    for key, unit in {"by_operator_count": "operators", "by_text_length": "words"}.items():
        for size, group in next(iter(columns.values()))[key].items():
            cells = (percent(scores[key][size]["answer_accuracy"]) for scores in columns.values())
            rows.append(
                [f"accuracy on the {group['count']:,} problems with {size} {unit} (%)", *cells]
            )
    for key, name in {
        "same_length": "the right length",
        "same_tokens": "the right tokens in a wrong order",
    }.items():
        rows.append(
            [
                f"wrong equations of {name}",
                *(str(each["order_errors"][key]) for each in columns.values()),
            ]
        )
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
    data = "test" if result["counts"]["test"] else "validation"
    sentences = [*_on_keys(result, data), _self_training(result, data), *_on_selection(result)]
    if learned := result["counts"].get("learned"):
        sentences.append(
            f"The scores leave out {learned:,} test problems that the model of "
            "training.start_from had learned."
        )
    if gain := result.get("gain_from_proposals"):
        sentences.append(
            f"Against the same run without them, the model-labelled proposals gave {_points(gain)}."
        )
    if gain := result.get("gain_from_added"):
        sentences.append(
            f"On {data} data, the labels of data.added gave the teacher {_points(gain)}."
        )
    if result["rounds"] and (closed := result.get("gap_closed")) is not None:
        sentences.append(
            f"Self-training closed {closed:.0%} of the gap between the teacher and the ceiling, "
            "which had the hidden labels too."
        )
    return " ".join(sentences)


def is_measured(result: Result) -> bool:
    return bool(result["counts"]["test"] or result["counts"]["valid"])


def proposals_table(result: Result) -> Table:
    """How far each level of agreement was believed, and what each round kept."""
    proposals = result["proposals"]
    rows = [
        [each["agreement"], f"{each['answers']:,}", percent(each["estimated_accuracy"])]
        for each in proposals["levels"]
    ]
    if proposals["standing_in"]:
        rows.append(["taken as the teacher's labels", f"{proposals['standing_in']:,}", NOTHING])
    for each in (each for each in result["rounds"] if "proposals_kept" in each):
        rows.append([f"kept in round {each['round']}", f"{each['proposals_kept']:,}", NOTHING])
        rows.append(
            ["of those, unlike the solver's own answer", f"{each['solver_overruled']:,}", NOTHING]
        )
    return Table(["model-labelled proposals", "answers", "estimated accuracy (%)"], rows)


def paraphrases_table(result: Result) -> Table:
    header = ["context", "equation", "question", "paraphrase"]
    samples = result["paraphraser"]["samples"] if result["paraphraser"] else ()
    return Table(header, [[each[name] for name in header] for each in samples])


def _on_keys(result: Result, data: str) -> Iterator[str]:
    if not (keys := result.get("keys")):
        return
    yield f"Equations were found for {keys['with_equation']:,} of {keys['searched']:,} answer keys."
    if wrong := keys.get("left_out_as_wrong"):
        ids = ", ".join(wrong[:10]) + (", ..." if len(wrong) > 10 else "")
        yield f"{len(wrong):,} keys look wrong and were not learned (ids {ids}). See `usm doubts`."
    if gain := result.get("gain_from_keys"):
        yield (
            f"On {data} data the keys gave {_points(gain)} over the equations alone, with as many "
            "updates (paired 95% interval)."
        )
    elif result["counts"]["labeled"] > keys["searched"]:
        yield "Set control=true to measure what they add to the equations."


def _on_selection(result: Result) -> Iterator[str]:
    for each in (each for each in result["rounds"] if each["valid_selected"]):
        selected, whole = each["valid_selection_accuracy"], each["valid_pool_accuracy"]
        is_a_choice = each["selected"] < _NEARLY_ALL * result["counts"]["unlabeled"]
        if is_a_choice and selected <= whole < 1:
            yield (
                f"Round {each['round']}'s selection is no more precise than the pool: of the "
                f"{each['valid_selected']:,} validation problems that it would select, "
                f"{selected:.0%} are right, against {whole:.0%} of all."
            )
            return


def _self_training(result: Result, data: str) -> str:
    if not result["rounds"]:
        return "There was no self-training: the model learned from labeled problems alone."
    if result["best_round"] == 0:
        selected = result["rounds"][0]["selected"]
        cause = "The student fell short on validation data" if selected else "Nothing was selected"
        return f"{cause}, so the teacher is the final model: the unlabeled data did not help."
    own = Interval(**result["gain"])
    doubt = "" if has_helped([own]) == "worse" else ", though that could be chance"
    worse = f", and it is worse than its teacher{doubt}" * (own.mean < 0)
    sentences = [
        f"The final model is the student of round {result['best_round']}{worse}.",
        f"On {data} data it differs from the teacher by {_points(result['gain'])}",
    ]
    if (gain := result["gain_over_control"]) is None:
        sentences[-1] += " (paired 95% interval)."
        longer = "Longer training may explain part of that. Set control=true to find out."
        return " ".join(sentences + [longer] * (own.mean > 0))
    sentences[-1] += (
        ", and from the control, which had as many updates without the pool, by "
        f"{_points(gain)} (paired 95% intervals)."
    )
    finding = has_helped([own, Interval(**gain)])
    return " ".join([*sentences, _CONCLUSIONS[finding]])


def has_helped(gains: Collection[Interval]) -> Literal["yes", "perhaps", "no", "worse"]:
    """It takes every interval to lie above zero."""
    if all(gain.margin and gain.mean > gain.margin for gain in gains):
        return "yes"
    if all(gain.margin and gain.mean < -gain.margin for gain in gains):
        return "worse"
    return "perhaps" if all(gain.mean > 0 for gain in gains) else "no"


def models_of(result: Result) -> list[str]:
    names = (
        "without_keys",
        "without_added",
        "teacher",
        "control",
        "without_proposals",
        "rejected_student",
        "final",
        "ceiling",
    )
    return [name for name in names if result.get(name)]


def _points(gain: Result) -> str:
    return f"{spread(Interval(**gain), '+')} points"


def about_learned(count: int, right: int) -> str:
    return (
        f"That leaves out {count:,} rows that the model has learned, "
        f"of which {percent(right / count)}% are right."
    )
