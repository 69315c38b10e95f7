"""What real servers do: reason at length, limit the rate, flag problems, and differ in form."""

import io
import sqlite3
from contextlib import closing

import pytest

from tests.labeling.stand_in import Response, adds, refuses, says
from tests.support import read_lines

CUT_OFF = says(None, finish="length")
RAN_OUT = refuses(400, "Could not finish the message because the output limit was reached.")


@pytest.mark.parametrize("cut_off", [CUT_OFF, RAN_OUT])
def test_a_reasoning_model_gets_room_to_finish_and_keeps_it(label, server, cut_off):
    server.respond = lambda request: adds(request) if request.body["max_tokens"] > 5000 else cut_off
    assert label(30, "--json").json()["labelled"] == 30
    assert label(31, "--json").json()["labelled"] == 31
    assert len(server.requests) == 2 + 2 * 31


def test_one_looping_reply_leaves_the_cap_of_the_others_as_it_is(label, server):
    server.respond = lambda request: CUT_OFF if len(server.requests) <= 3 else adds(request)
    assert label(5, "--json").json()["labelled"] == 5
    assert label(6, "--json").json()["labelled"] == 6
    caps = [request.body["max_tokens"] for request in server.requests]
    assert caps[:3] == [512, 4096, 25_000] and set(caps[3:]) == {512}


@pytest.mark.parametrize(
    "refusal",
    [
        refuses(400, "max_tokens is too large: the context has 3072 tokens"),
        refuses(429, "Request too large for gpt on tokens per min (TPM): Limit 3000"),
    ],
)
def test_the_cap_comes_down_to_what_the_server_takes(label, server, refusal):
    def small(request):
        if request.body["max_tokens"] > 3000:
            return refusal
        return adds(request) if request.body["max_tokens"] > 1000 else CUT_OFF

    server.respond = small
    assert label(5, "--json").json()["labelled"] == 5


def test_a_job_that_labels_little_says_why_and_fails(label, server):
    server.respond = lambda request: adds(request) if "100" in request.text else says("I cannot.")
    outcome = label(4)
    assert outcome.code == 2
    assert "Only 1 of the 4" in outcome.errors and "it has no equation" in outcome.errors


def test_options_for_reasoning_reach_the_server_and_cannot_lift_the_limits(label, server):
    assert label(1, "--reasoning-effort", "low", "--extra-body", '{"top_k": 3}').code == 0
    assert server.requests[0].body.items() > {"reasoning_effort": "low", "top_k": 3}.items()
    assert [label(2, "--extra-body", body).code for body in ('{"n": 9}', "top_k=3")] == [2, 2]
    assert len(server.requests) == 2


@pytest.mark.parametrize("message", ["Slow down", "insufficient_quota"])
def test_under_a_limit_without_retry_after_it_slows_down_and_finishes(label, server, message):
    passed = []

    def limited(request):
        if sum(request.time - time < 1 for time in passed) >= 40:
            return refuses(429, message)
        passed.append(request.time)
        return adds(request)

    server.respond = limited
    assert label(60, "--json").json()["labelled"] == 60
    assert len(passed) == 120 and len(server.requests) < 160


def test_a_limit_that_never_lifts_stops_the_job_with_the_servers_words(label, server):
    server.respond = lambda request: refuses(429, "Your daily limit is used up")
    outcome = label(9, "--retries", 1)
    assert (outcome.code, len(server.requests)) == (2, 5) and "daily limit" in outcome.errors


@pytest.mark.parametrize(
    "flagged",
    [
        refuses(403, "Your input was flagged by moderation"),
        refuses(400, "The prompt triggered the content management policy"),
        says("Equation: 100 * 7", finish="content_filter"),
    ],
)
def test_a_flagged_problem_has_no_label_and_ends_nothing(label, server, tmp_path, flagged):
    server.respond = lambda request: flagged if "100" in request.text else adds(request)
    assert label(4).code == 0
    assert [row["answer"] for row in read_lines(tmp_path / "out.jsonl")] == [None, 108, 109, 110]


def test_a_refused_system_message_joins_the_first_question(label, server):
    def strict(request):
        if request.body["messages"][0]["role"] == "system":
            return refuses(400, "System role not supported")
        if "enable_thinking" not in request.body:
            return refuses(400, "parameter.enable_thinking must be set to false")
        return adds(request)

    server.respond = strict
    assert label(2, "--json").json()["labelled"] == 2
    assert server.requests[-1].text.startswith("Solve the math word problem")


@pytest.mark.parametrize("path", ["", "/chat/completions"])
def test_an_address_keeps_its_query(label, server, path):
    assert label(1, "--endpoint", f"{server.address}{path}?api-version=2025-01-01").code == 0
    assert server.requests[0].path == "/v1/chat/completions?api-version=2025-01-01"


def test_a_reply_in_the_reasoning_field_is_read(label, server):
    message = {"content": None, "reasoning_content": "Equation: 100 + 7"}
    server.respond = lambda request: Response(
        {"choices": [{"message": message, "finish_reason": "stop"}]}
    )
    assert label(1, "--json").json()["labelled"] == 1


def test_the_ends_of_a_key_are_not_quoted(label, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-key-987654")
    server.respond = lambda request: refuses(401, "Incorrect API key provided: made-u...7654.")
    errors = label(1).errors
    assert "Incorrect API key provided" in errors and "7654" not in errors


def test_what_an_outage_left_in_a_journal_is_asked_for_again(label, server, tmp_path):
    assert label(2, "--samples", 2).code == 0
    with closing(sqlite3.connect(tmp_path / "out.jsonl.journal")) as journal, journal:
        journal.execute("UPDATE requests SET reply = ''")
    assert label(2, "--samples", 2, "--json").json()["labelled"] == 2
    assert len(server.requests) == 8


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("typed", "options", "sent"),
    [("n", [], 0), ("y", [], 4), ("n", ["--yes"], 4), ("n", ["--max-requests", 9], 4)],
)
def test_without_a_limit_it_gives_its_estimate_and_a_terminal_is_asked(
    label, server, monkeypatch, typed, options, sent
):
    monkeypatch.setattr("sys.stdin", Terminal(f"{typed}\n"))
    outcome = label(2, *options)
    assert len(server.requests) == sent
    assert ("about 4 requests" in outcome.errors) == ("--max-requests" not in options)
