"""The stored form of a run's result, which runs write and reports read."""

import json
from collections.abc import Sequence
from typing import Literal, NotRequired, TypedDict, cast

from usm.errors import UsmError
from usm.storage.location import Location
from usm.storage.migrations import RESULT_VERSION, RIGHT_VERSION, current_result
from usm.storage.output import OWN_FOLDER

CONFIG, RESULT, PAGE = "config.yaml", "result.json", "report.html"
AUDIT, MODEL, ROUNDS, TRACEBACK = "audit.json", "model", "rounds", "traceback.txt"
REVIEW, DOUBTS, EQUATIONS = "review.html", "doubts.jsonl", "equations.csv"
RIGHT = "right.json"  # the problems that the final model was scored on, and which it got right
TABLE, RANKING, BEST = "trials.csv", "ranking.csv", "best.yaml"  # a sweep's
LOCK = f"{OWN_FOLDER}/lock"  # held by the command that works in a local folder

ModelName = Literal[
    "without_keys",
    "without_added",
    "teacher",
    "control",
    "without_proposals",
    "rejected_student",
    "final",
    "ceiling",
]
"""The models that a result may have scores of, in the order of a report's rows."""


class Accuracies(TypedDict):
    count: int
    equation_accuracy: float | None
    answer_accuracy: float | None


class SizeGroup(TypedDict):
    count: int
    answer_accuracy: float | None


class Analysis(TypedDict, total=False):
    """Of a model's errors on the test problems. It is empty in a run that has none."""

    macro_precision: float | None
    macro_recall: float | None
    macro_f1: float | None
    by_operator_count: dict[str, SizeGroup]
    by_text_length: dict[str, SizeGroup]
    order_errors: dict[str, int]


class Scores(Accuracies, Analysis):
    """One model's, on the test problems that the final model has not learned."""

    rounded_answer_accuracy: NotRequired[float | None]  # an earlier release may lack it
    with_learned: NotRequired[Accuracies]  # on every test problem; version 1 lacks it
    twin_free: Accuracies
    valid: Accuracies


class Gain(TypedDict):
    """A difference in accuracy, paired by problem. `margin` is half its 95% interval's width."""

    mean: float
    margin: float | None
    size: int


class RoundSummary(TypedDict):
    """The `valid_` figures apply the round's selection to the validation problems.

    The sizes of samples (`..._checked` and `valid_selected`) are None in the earliest results.
    """

    round: int
    beta: float | None
    selected: int
    pseudo_label_accuracy: float | None
    pseudo_labels_checked: int | None
    pool_accuracy: float | None
    pool_checked: int | None
    valid_selection_accuracy: float | None
    valid_selected: int | None
    valid_pool_accuracy: float | None
    valid_answer_accuracy: float | None  # the student's
    precision_curve: Sequence[Sequence[float]]  # pairs of coverage and precision
    precision_curve_data: Literal["pool", "valid"]
    proposals_kept: NotRequired[int]
    solver_overruled: NotRequired[int]


class ParaphraserSummary(TypedDict):
    phrases: str | None
    prefers_gold: float | None
    samples: list[dict[str, str]]


class AgreementLevel(TypedDict):
    agreement: str
    answers: int
    estimated_accuracy: float


class ProposalsSummary(TypedDict):
    label_source: str
    standing_in: int  # proposals that the teacher learned, for want of gold labels
    levels: list[AgreementLevel]


class KeysSummary(TypedDict):
    searched: int
    with_equation: int
    left_out_as_wrong: NotRequired[list[str]]  # ids; an earlier release may lack it
    constants: Sequence[str]
    school_operators: Sequence[str]


class Assessment(TypedDict):
    """The scores of a run's models, and the gains of one over another."""

    teacher: Scores
    final: Scores
    control: Scores | None
    rejected_student: NotRequired[Scores]
    without_keys: NotRequired[Scores]
    without_added: NotRequired[Scores]
    without_proposals: NotRequired[Scores]
    ceiling: NotRequired[Scores]
    gain: Gain | None  # the final model's, over the teacher
    gain_over_control: Gain | None
    gain_from_proposals: NotRequired[Gain]
    gain_from_keys: NotRequired[Gain]
    gain_from_added: NotRequired[Gain]
    gap_closed: NotRequired[float | None]  # of that between the teacher and the ceiling


class Result(Assessment):
    """The content of `result.json`."""

    format_version: int
    usm_version: str
    counts: dict[str, int]  # labeled, unlabeled, valid, test, and any other kinds of problem
    best_round: int  # 0 where the teacher is the final model
    rounds: list[RoundSummary]
    paraphraser: ParaphraserSummary | None
    proposals: NotRequired[ProposalsSummary]
    keys: NotRequired[KeysSummary]
    devices: NotRequired[dict[str, str]]  # by training; the earliest results lack it
    fingerprints: dict[str, str]  # of the data files, by role
    notes: list[str]
    mlflow_run_id: str | None


def read_result(folder: Location) -> Result:
    if not (folder / RESULT).exists():
        raise UsmError(
            f"{folder} holds no {RESULT}. Name the folder of a finished run, or of a sweep."
        )
    return cast(Result, current_result((folder / RESULT).read_versioned(RESULT_VERSION)))


def right_file(problems: Sequence[str], right: Sequence[bool]) -> bytes:
    """Return the content of `right.json`. `problems` are hashes."""
    columns = {"problems": problems, "right": list(map(int, right))}
    return json.dumps({"format_version": RIGHT_VERSION} | columns).encode()


def read_right(folder: Location) -> dict[str, bool] | None:
    """Copies of a problem count once. A run of an earlier release has no such file."""
    if not (folder / RIGHT).exists():
        return None
    columns = (folder / RIGHT).read_versioned(RIGHT_VERSION)
    return dict(zip(columns["problems"], map(bool, columns["right"]), strict=True))


def headline_metrics(result: Result) -> dict[str, float | None]:
    """The figures that stand for a whole run, under the same names in MLflow and `trials.csv`."""
    final, teacher, paraphraser = result["final"], result["teacher"], result["paraphraser"]
    first = result["rounds"][0] if result["rounds"] else None

    def accuracy(scores: Scores | None) -> float | None:
        return scores["answer_accuracy"] if scores else None

    def mean(gain: Gain | None) -> float | None:
        return gain["mean"] if gain else None

    return {
        "best_valid_answer_accuracy": final["valid"]["answer_accuracy"],
        "test_answer_accuracy": final["answer_accuracy"],
        "test_with_learned_answer_accuracy": final.get("with_learned", final)["answer_accuracy"],
        "test_equation_accuracy": final["equation_accuracy"],
        "test_twin_free_answer_accuracy": final["twin_free"]["answer_accuracy"],
        "teacher_test_answer_accuracy": teacher["answer_accuracy"],
        "teacher_test_equation_accuracy": teacher["equation_accuracy"],
        "rejected_student_test_answer_accuracy": accuracy(result.get("rejected_student")),
        "control_test_answer_accuracy": accuracy(result["control"]),
        "ceiling_test_answer_accuracy": accuracy(result.get("ceiling")),
        "gap_closed": result.get("gap_closed"),
        "gain": mean(result["gain"]),
        "gain_over_control": mean(result["gain_over_control"]),
        "gain_from_proposals": mean(result.get("gain_from_proposals")),
        "gain_from_keys": mean(result.get("gain_from_keys")),
        "teacher_valid_answer_accuracy": teacher["valid"]["answer_accuracy"],
        "best_round": result["best_round"],
        "realised_beta": first["beta"] if first else None,
        "selected_count": first["selected"] if first else None,
        "selected_precision": first["pseudo_label_accuracy"] if first else None,
        "valid_selected_precision": first["valid_selection_accuracy"] if first else None,
        "label_count": result["counts"]["labeled"],
        "paraphraser_prefers_gold": paraphraser["prefers_gold"] if paraphraser else None,
    }
