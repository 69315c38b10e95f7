"""SIGTERM ends a command as Ctrl-C does."""

import signal

import pytest

from tests.processes import start_usm
from tests.served import ENGLISH
from usm.experiment.launch import recording_the_end
from usm.interrupts import keeping_sigterm
from usm.storage.location import Location
from usm.tracking.run_log import RunLog, read_record


def test_a_run_is_recorded_as_killed_before_anything_else_handles_the_signal(tmp_path):
    out, seen = Location.of(tmp_path), []
    run_log = RunLog(out, None, name="", given=[], params={}, tags={}, uri=None, experiment="")
    with keeping_sigterm():
        signal.signal(signal.SIGTERM, lambda *_: seen.append(read_record(out).status))
        with recording_the_end(run_log):
            signal.raise_signal(signal.SIGTERM)
    assert seen == ["KILLED"]


@pytest.mark.slow
def test_a_prediction_leaves_no_partial_file(tmp_path):
    (tmp_path / "in.txt").write_text("Add 2 to 3.\n" * 200_000)
    arguments = (ENGLISH, tmp_path / "in.txt", "--out", tmp_path / "out" / "answers.jsonl")
    with start_usm(tmp_path, "predict", *arguments) as command:
        command.until(lambda: list(tmp_path.glob("out/*.partial")))
        command.process.terminate()
        assert "Traceback" not in command.finish(code=130)
    assert not list((tmp_path / "out").iterdir())
