"""The stored form of a run's result, which runs write and reports read."""

import json
from collections.abc import Sequence
from typing import Any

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

Result = dict[str, Any]


def read_result(folder: Location) -> Result:
    if not (folder / RESULT).exists():
        raise UsmError(
            f"{folder} holds no {RESULT}. Name the folder of a finished run, or of a sweep."
        )
    return current_result((folder / RESULT).read_versioned(RESULT_VERSION))


def right_file(problems: Sequence[str], right: Sequence[bool]) -> bytes:
    """`problems` are hashes."""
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
    final, teacher, rejected = (
        result["final"],
        result["teacher"],
        result.get("rejected_student", {}),
    )
    first = result["rounds"][0] if result["rounds"] else {}
    return {
        "best_valid_answer_accuracy": final["valid"]["answer_accuracy"],
        "test_answer_accuracy": final["answer_accuracy"],
        "test_with_learned_answer_accuracy": final.get("with_learned", final)["answer_accuracy"],
        "test_equation_accuracy": final["equation_accuracy"],
        "test_twin_free_answer_accuracy": final["twin_free"]["answer_accuracy"],
        "teacher_test_answer_accuracy": teacher["answer_accuracy"],
        "teacher_test_equation_accuracy": teacher["equation_accuracy"],
        "rejected_student_test_answer_accuracy": rejected.get("answer_accuracy"),
        "control_test_answer_accuracy": (result["control"] or {}).get("answer_accuracy"),
        "ceiling_test_answer_accuracy": result.get("ceiling", {}).get("answer_accuracy"),
        "gap_closed": result.get("gap_closed"),
        "gain_from_proposals": result.get("gain_from_proposals", {}).get("mean"),
        "gain_from_keys": result.get("gain_from_keys", {}).get("mean"),
        "teacher_valid_answer_accuracy": teacher["valid"]["answer_accuracy"],
        "best_round": result["best_round"],
        "realised_beta": first.get("beta"),
        "selected_count": first.get("selected"),
        "selected_precision": first.get("pseudo_label_accuracy"),
        "valid_selected_precision": first.get("valid_selection_accuracy"),
        "label_count": result["counts"]["labeled"],
        "paraphraser_prefers_gold": (result["paraphraser"] or {}).get("prefers_gold"),
    }
