import pytest

from tests.labeling.stand_in import stand_in
from tests.support import as_lines, usm_command
from usm.labeling import sampling


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.setattr(sampling, "FIRST_BACKOFF", 0.02)
    with stand_in() as server:
        yield server


@pytest.fixture
def label(server, tmp_path):
    """Label `rows`, or so many sums, into `out.jsonl`. Later options override earlier ones."""

    def arguments(rows, *options):
        if isinstance(rows, int):
            rows = [{"text": f"Add {100 + at} to 7."} for at in range(rows)]
        (tmp_path / "in.jsonl").write_text(as_lines(rows))
        place = ("--endpoint", server.address, "--model", "m", "--out", tmp_path / "out.jsonl")
        return ("label", tmp_path / "in.jsonl", *place, *options)

    def command(rows, *options):
        outcome = usm_command(*arguments(rows, *options))
        return outcome._replace(errors=" ".join(outcome.errors.split()))

    command.arguments = arguments
    return command
