"""Every stored form of an earlier release becomes today's here, as it is read.

A change to a form raises its version and adds a step. `tests/stored` has samples of each version.
"""

from typing import Any, TypeVar, cast

from usm.credentials import without_credentials

MODEL_VERSION, RESULT_VERSION, RECORD_VERSION, SWEEP_VERSION = 5, 2, 2, 2
OUTCOMES_VERSION = RIGHT_VERSION = 1

Stored = dict[str, Any]
Value = TypeVar("Value")


def current_model(description: Stored) -> Stored:
    """Takes `model.json`, once its checksum has been checked."""
    version, description = description["format_version"], dict(description)
    if version < 2:
        description["reader_revision"] = 1
    if version < 3:
        description = {"plugin": None, "familiar": None, "origin": {}} | description
        description["solver"] = {"features": None, "feature_layers": None} | description["solver"]
        # These models bounded each threshold alone, not over the whole search, and still do.
        description["calibration"] = description["calibration"] | {"sequential": False}
    if version < 4:
        description["calibration"] = description["calibration"] | {"edge": 1e-6}
        description["vocabulary"] = description["vocabulary"] | {"operators": [*"+-*/^"]}
        origin = description["origin"]
        description["origin"] = origin | {
            "learned": (),
            "loosely_learned": origin.get("learned", ()),
        }
    if version < 5:
        description["solver"] = description["solver"] | {"attention_layers": 0}
        description["sign_weights"] = {}
    return description


def current_settings(settings: Stored) -> Stored:
    """Takes a run's dotted settings.

    Earlier runs started from random weights by default, and their beta limited the variance.
    """
    kept = {key: settings[key] for key in settings if not key.startswith("training.outside_")}
    earlier: Stored = {"training.start_from": None}
    if kept.get("selection.strategy") in ("uncertainty", "curriculum", "random"):
        earlier["selection.measure"] = "variance"
    return earlier | kept


def current_result(result: Stored) -> Stored:
    """Takes `result.json`. Its first form lacked the sizes of samples, and the paraphrases.

    Version 1 has no test score without the rows that were learned.
    """
    if result["format_version"] < 2 and result["counts"]["test"]:
        note = "Its test scores include any copies of training problems."
        result = result | {"notes": [*result["notes"], note]}
    unknown = dict.fromkeys(["pseudo_labels_checked", "pool_checked", "valid_pool_accuracy"])
    unknown["valid_selected"] = None
    paraphraser = result["paraphraser"] and {"samples": []} | result["paraphraser"]
    rounds = [unknown | summary for summary in result["rounds"]]
    return without_secrets(result | {"rounds": rounds, "paraphraser": paraphraser})


def current_record(record: Stored) -> Stored:
    """Takes `tracking.json`. Version 1 does not say which settings were given, so all count."""
    if record["format_version"] < 2:
        added = {"given": list(record["params"]), "has_file_hashes": False}
        params = record["params"]
        if float(params.get("reward.alpha", 0)):
            added["params"] = params | {"reward.scale": "raw"}
        record = record | added | {"format_version": RECORD_VERSION}
    return without_secrets(record)


def current_sweep(state: Stored) -> Stored:
    """Takes `sweep.json`. Version 1 does not say what each cell searched, which stays unknown.

    It has no trial of the starting settings, and always maximised validation accuracy.
    """
    state = {"objective": "valid_accuracy"} | state
    return without_secrets(state | {"format_version": SWEEP_VERSION})


def without_secrets(stored: Value) -> Value:
    """Earlier releases wrote the secrets of addresses into settings, results and journals."""
    return cast(Value, without_credentials(stored))
