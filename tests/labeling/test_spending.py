"""The limits hold, and nothing is paid for twice."""

import shutil
import threading
from collections import Counter

import pytest

from tests.labeling.stand_in import adds, refuses, says
from tests.processes import start_usm
from tests.support import ROOT, read_lines


def test_the_limit_on_requests_covers_failures_and_every_command(label, server, tmp_path):
    server.respond = lambda request: adds(request) if len(server.requests) % 5 else refuses(503)
    for limit in (0, 13, 13, 30):
        said = label(40, "--max-requests", limit)
        assert (said.code, len(server.requests)) == (0, limit)
        assert "a higher --max-requests" in " ".join(said.out.split())
    server.respond = adds
    assert label(40, "--json").json()["labelled"] == 40
    assert [row["samples"] for row in read_lines(tmp_path / "out.jsonl")] == [2] * 40


@pytest.mark.parametrize("counts", [True, False])
def test_the_limit_on_tokens_holds_when_every_reply_is_as_long_as_it_may_be(label, server, counts):
    used = []

    def verbose(request):
        prompt = sum(len(message["content"]) for message in request.body["messages"])
        used.append(prompt + request.body["max_tokens"])
        tokens = (prompt, request.body["max_tokens"]) if counts else None
        return says(adds(request).body["choices"][0]["message"]["content"], tokens=tokens)

    server.respond = verbose
    for limit in (5000, 5000, 12_000):
        spent = label(40, "--max-tokens", limit, "--json").json()["spent"]
        assert 0.75 * limit < sum(used) <= spent["tokens"] <= limit


def test_a_dry_run_sends_and_writes_nothing_and_brackets_the_cost(label, server, tmp_path):
    options = ("--json", "--input-price", 1, "--output-price", 4)
    estimate = label(30, "--dry-run", *options).json()["estimate"]
    assert not server.requests and [file.name for file in tmp_path.iterdir()] == ["in.jsonl"]
    spent = label(30, *options).json()["spent"]
    assert estimate["low"]["requests"] == spent["requests"] == 60
    assert spent["cost"] == pytest.approx(60 * (50 + 4 * 10) / 1e6)
    assert (
        spent["cost"] / 2 < estimate["low"]["cost"] < 2 * spent["cost"] < estimate["high"]["cost"]
    )
    assert label(31, "--dry-run", *options).json()["estimate"]["problems"] == 1


def test_after_a_kill_only_the_requests_in_flight_are_repeated(label, server, tmp_path):
    gate, held = threading.Event(), []

    def stalling(request):
        if len(server.requests) > 20:
            held.append(request)
            gate.wait()
        return adds(request)

    server.respond = stalling
    with start_usm(tmp_path, *label.arguments(30, "--concurrency", 4)) as first:
        first.until(lambda: len(held) == 4)
        assert "Another command is labeling" in label(30).errors
    server.respond = adds
    gate.set()
    result = label(30, "--json").json()
    sent = Counter((request.text, request.body["seed"]) for request in server.requests)
    repeated = {key for key, count in sent.items() if count > 1}
    assert repeated == {(request.text, request.body["seed"]) for request in held}
    assert (result["labelled"], result["spent"]["requests"], sent.total()) == (30, 64, 64)


def test_sigterm_writes_the_labels_so_far(label, server, tmp_path):
    gate = threading.Event()
    server.respond = lambda request: (len(server.requests) > 6 and gate.wait(), adds(request))[1]
    with start_usm(tmp_path, *label.arguments(30, "--concurrency", 1)) as command:
        command.until(lambda: len(server.requests) > 6)
        command.process.terminate()
        command.until(lambda: "Waiting for the replies" in command.output)
        gate.set()
        assert "Traceback" not in command.finish(code=130)
    assert [row["answer"] for row in read_lines(tmp_path / "out.jsonl")[3:5]] == [110, None]


def test_a_stored_journal_goes_on_with_its_replies_and_its_total(label, server, tmp_path):
    shutil.copy(ROOT / "tests/stored/journal-1/out.jsonl.journal", tmp_path)
    result = label(4, "--json").json()
    assert (result["labelled"], result["spent"]["requests"], len(server.requests)) == (4, 8, 3)


def test_the_key_comes_from_the_environment_and_is_kept_nowhere(
    label, server, tmp_path, monkeypatch
):
    monkeypatch.setenv("OWN_KEY", key := "made-up-key-123456")
    replies = [refuses(400, f"Bad request from {key}"), says(f"Hello, {key}.")]
    server.respond = lambda request: replies.pop(0) if replies else adds(request)
    outcome = label(3, "--key-variable", "OWN_KEY")
    assert outcome.code == 0 and {request.key for request in server.requests} == {f"Bearer {key}"}
    kept = [file.read_bytes() for file in tmp_path.glob("*.json*")]
    assert not any(key.encode() in content for content in [*kept, str(outcome).encode()])
