"""SIGTERM ends a command as Ctrl-C does."""

import pytest

from tests.processes import start_usm
from tests.served import ENGLISH
from tests.support import overrides
from usm.storage.location import Location
from usm.tracking.run_log import read_record

pytestmark = pytest.mark.slow


def terminate(command):
    command.process.terminate()
    assert "Traceback" not in command.finish(code=130)


def test_a_run_is_recorded_as_killed(tiny, tmp_path):
    settings = overrides(tiny | {"training.epochs": 10_000})
    with start_usm(tmp_path, "run", *settings, "--out", run := tmp_path / "run") as command:
        command.until(lambda: (record := read_record(Location.of(run))) and record.metrics)
        terminate(command)
    assert read_record(Location.of(run)).status == "KILLED"


def test_a_prediction_leaves_no_partial_file(tmp_path):
    (tmp_path / "in.txt").write_text("Add 2 to 3.\n" * 200_000)
    arguments = (ENGLISH, tmp_path / "in.txt", "--out", tmp_path / "out" / "answers.jsonl")
    with start_usm(tmp_path, "predict", *arguments) as command:
        command.until(lambda: list(tmp_path.glob("out/*.partial")))
        terminate(command)
    assert not list((tmp_path / "out").iterdir())
