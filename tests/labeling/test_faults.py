"""Servers that refuse, stall or talk nonsense."""

import threading
from itertools import pairwise

import pytest

from tests.labeling.stand_in import Response, adds, in_turn, refuses, says
from tests.processes import free_port
from tests.support import read_lines


@pytest.mark.parametrize(
    "fault",
    [
        *map(refuses, (429, 500, 503)),
        None,
        Response(b"<html>Bad gateway</html>"),
        Response(b'{"choices": [{"mess'),
        Response({"choices": []}),
        says(""),
        says(None),
        says("Equation: 100 * 7", finish="length"),
        says("Equation: 100 +* (7"),
        says("Equation: 100 * 7", finish="error"),
        Response({"error": {"code": 502, "message": "The provider failed"}}),
    ],
)
def test_a_passing_fault_costs_no_label(label, server, tmp_path, fault):
    server.respond = in_turn(fault, fault)
    assert label(1).code == 0
    (row,) = read_lines(tmp_path / "out.jsonl")
    assert (row["proposals"], len(server.requests)) == (["100 + 7"] * 2, 4)


def test_a_reply_that_is_too_late_is_asked_for_again_and_counted_at_its_most(label, server):
    gate = threading.Event()

    def late_once(request):
        if len(server.requests) == 1:
            gate.wait()
        return adds(request)

    server.respond = late_once
    result = label(1, "--timeout", 1, "--json").json()
    gate.set()
    assert result["labelled"] == 1 and result["spent"]["unmeasured_requests"] >= 1
    assert result["spent"]["output_tokens"] > 512


def test_retries_back_off_and_honour_the_servers_wish(label, server):
    server.respond = in_turn(*[refuses(503)] * 3, refuses(429, retry_after=1))
    assert label(1).code == 0
    waits = [after.time - before.time for before, after in pairwise(server.requests)]
    assert all(wait >= least for wait, least in zip(waits, (0.02, 0.04, 0.08, 1), strict=False))


@pytest.mark.parametrize(
    ("refusal", "cure"),
    [
        (refuses(401), "Put a valid one in OPENAI_API_KEY"),
        (refuses(404, "The model `m` does not exist"), "Check that it has the --model 'm'"),
        (refuses(429, "insufficient_quota"), "Add credit"),
        (Response({"error": {"code": 402, "message": "Pay up"}}), "402: Pay up. Add credit"),
        (refuses(403, "Not in your region"), "Not in your region. The key is wrong"),
        (Response([{"error": {"details": [{"retryDelay": "1200s"}]}}], 429), "the 20 minutes"),
        (refuses(429, retry_after=7200), "Wait the 120 minutes"),
    ],
)
def test_what_no_retry_can_mend_stops_at_once_with_the_cure(label, server, refusal, cure):
    server.respond = lambda request: refusal
    outcome = label(20)
    assert (outcome.code, len(server.requests)) == (2, 1) and cure in outcome.errors


def test_a_server_that_is_not_there_is_named(label):
    outcome = label(20, "--endpoint", f"http://127.0.0.1:{free_port()}/v1")
    assert outcome.code == 2 and "Start the server" in outcome.errors


def test_a_server_that_fails_for_good_stops_it_with_the_labels_so_far(label, server, tmp_path):
    server.respond = lambda request: adds(request) if len(server.requests) <= 6 else refuses(503)
    outcome = label(100, "--retries", 1, "--concurrency", 1)
    assert outcome.code == 2 and len(server.requests) < 30
    rows = read_lines(tmp_path / "out.jsonl")
    assert [row["answer"] for row in rows[:4]] == [107, 108, 109, None] and len(rows) == 100


def test_replies_that_are_always_cut_off_stop_it_and_are_asked_for_again_at_more_length(
    label, server
):
    cut_off = says("Let me think", finish="length")
    server.respond = lambda request: adds(request) if request.body["max_tokens"] > 512 else cut_off
    outcome = label(40, "--reply-tokens", 512)
    assert outcome.code == 2 and "raise --reply-tokens" in outcome.errors
    assert len(server.requests) < 20
    assert label(40, "--reply-tokens", 2000, "--json").json()["labelled"] == 40


def test_fields_that_a_server_refuses_are_given_up(label, server):
    def strict(request):
        if "max_tokens" in request.body:
            return refuses(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'.")
        return refuses(422, "Unexpected field: seed") if "seed" in request.body else adds(request)

    server.respond = strict
    assert label(3, "--json").json()["labelled"] == 3
    assert len(server.requests) == 8 and server.requests[-1].body["max_completion_tokens"] == 512


@pytest.mark.parametrize("form", ["http://bo:hunter2@{}", "http://{}?key=hunter2"])
def test_a_secret_in_the_endpoint_is_neither_printed_nor_stored(label, server, tmp_path, form):
    server.respond = lambda request: refuses(400, "hunter2 may not ask this")
    places = (server.address.removeprefix("http://"), f"127.0.0.1:{free_port()}/v1")
    said = [label(2, "--endpoint", form.format(place)) for place in places]
    assert server.requests and "hunter2" not in str(said)
    assert not [file for file in tmp_path.glob("out*") if b"hunter2" in file.read_bytes()]


def test_corrections_to_the_output_survive_the_same_command(label, tmp_path):
    assert label(2).code == label(2).code == 0
    (tmp_path / "out.jsonl").write_text(mended := '{"text": "Add 100 to 7.", "answer": 107}')
    assert (label(2).code, (tmp_path / "out.jsonl").read_text()) == (2, mended)
    assert label(2, "--force").code == 0 and len(read_lines(tmp_path / "out.jsonl")) == 2
