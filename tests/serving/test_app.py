"""`usm serve`'s routes, over real connections."""

import asyncio
import http.client
import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import jsonschema
import pytest
import torch

import usm
from tests.processes import wait_until
from tests.served import ENGLISH, JSON, as_served, served
from tests.support import ROOT, generated, read_lines, usm_command
from usm.inference.model_files import read_model
from usm.inference.predictor import BATCH_COST
from usm.inference.promises import Threshold
from usm.nn.encoders.words import WordReader
from usm.serving.app import MOST_BYTES, MOST_WAITING, create_app
from usm.serving.batching import Batcher
from usm.serving.schemas import MOST_TEXTS

TEXTS = [row["text"] for row in generated(40, seed=3)]
LONG = "Bo has some plums. " * 45 + TEXTS[0]


@pytest.fixture(scope="module")
def model():
    return usm.load(ENGLISH)


@pytest.fixture(scope="module")
def client():
    with served(create_app(read_model(ENGLISH))) as client:
        yield client


def test_a_system_and_a_key_of_several_numbers_are_served():
    text = "Two numbers add up to 40, and one is three times the other. Find them."
    with served(create_app(read_model(ROOT / "usm" / "starters" / "en"))) as client:
        body = json.dumps({"texts": [text] * 2, "answers": ["10 and 30", "31, 9"]})
        reply = client.request("POST", "/check", body)
    right, wrong = reply.json()["checks"]
    assert (right["answer"], right["unknowns"]) == (None, [{"x": 30, "y": 10}])
    assert wrong["chance_right"] < 0.5 < right["chance_right"]
    assert wrong["likelier_answer"] == "30, 10"


def before_each_batch(action):
    """Have torch call `action(texts, words in the longest)` as an encoder starts to read."""

    def hook(module, inputs):
        if isinstance(module, WordReader):
            action(len(inputs[0]), max(len(problem.words) for problem in inputs[0]))

    return torch.nn.modules.module.register_module_forward_pre_hook(hook)


@pytest.fixture
def held(client):
    """The model is busy with one request until `release` is called. `sizes` are its batches'."""
    gate, sizes = threading.Event(), []

    def hold(texts, words):
        sizes.append(texts)
        gate.wait()

    def until_waiting(count):
        wait_until(lambda: client.get("/health").json()["waiting"] == count)

    with before_each_batch(hold), ThreadPoolExecutor(64) as pool:
        pool.submit(client.solve, TEXTS[0])
        wait_until(lambda: sizes)
        yield SimpleNamespace(
            submit=pool.submit, release=gate.set, sizes=sizes, until_waiting=until_waiting
        )
        gate.set()


def test_it_answers_as_the_model_does_and_as_its_description_says(client, model):
    texts = [row["text"] for row in read_lines(ENGLISH / "expected.jsonl")]
    reply, description = client.post(texts=texts).json(), client.get("/openapi.json").json()
    assert reply == {"solutions": as_served(model.solve_many(texts))}
    assert type(reply["solutions"][0]["answer"]) is int
    declared = description["paths"]["/solve"]["post"]["responses"]["200"]["content"]
    jsonschema.validate(reply, declared["application/json"]["schema"] | description)
    assert client.solve() == []
    assert client.get("/health").json().items() >= {"status": "ok", "language": "en"}.items()
    assert client.get("/docs").status == client.get("/redoc").status == 404


def test_it_checks_keys_as_the_model_does_and_as_its_description_says(client, model):
    right = model.solve(TEXTS[0]).answer
    texts, answers = [TEXTS[0]] * 6 + [""], [right, f"{right} of them", 98765, "x", None, {}, 1]
    reply = client.request(
        "POST", "/check", json.dumps({"texts": texts, "answers": answers})
    ).json()
    expected = [model.check(*keyed).to_dict() for keyed in zip(texts, answers, strict=True)]
    for checked in expected:
        checked |= {
            key: pytest.approx(checked[key], abs=1e-4)
            for key in ("confidence", "chance_right")
            if checked[key]
        }
    assert reply["checks"] == expected
    assert [checked["chance_right"] is None for checked in expected] == [False] * 3 + [True] * 4
    description = client.get("/openapi.json").json()
    declared = description["paths"]["/check"]["post"]["responses"]["200"]["content"]
    jsonschema.validate(reply, declared["application/json"]["schema"] | description)
    for body in ({"texts": texts}, {"texts": texts, "answers": [1]}):
        refusal = client.request("POST", "/check", json.dumps(body))
        assert refusal.status == 422 and '"answers": [' in refusal.json()["detail"]


def test_the_servers_threshold_holds_for_checks_and_worksheets():
    with served(create_app(read_model(ENGLISH), Threshold(1.0))) as client:
        body = json.dumps({"texts": TEXTS[:1], "answers": [98765]})
        (checked,) = client.request("POST", "/check", body).json()["checks"]
        sheet = client.request("POST", "/worksheet", f"{TEXTS[0]} (98765)").json()
    assert checked["chance_right"] < 0.5 and checked["answer"] is checked["likelier_answer"] is None
    assert "not sure enough" in sheet["text"] and "likelier" not in sheet["text"]
    assert 'class="answer"' not in sheet["html"]


def test_waiting_requests_are_one_batch_and_each_keeps_its_own_options(client, model, held):
    choices = [{}, {"min_precision": 0.9}, {"decimal_mark": "comma"}]
    asked = [(text, choices[place % 3]) for place, text in enumerate(TEXTS[:29])]
    asked += [("Bo has 2,5 kg and buys 4 kg. How much has he?", options) for options in choices]
    replies = [held.submit(client.solve, text, **options) for text, options in asked]
    held.until_waiting(33)
    held.release()
    solutions = [reply.result()[0] for reply in replies]
    assert held.sizes == [1, 30]  # two texts cannot be read without the decimal mark
    assert solutions == as_served(model.solve(text, **options) for text, options in asked)
    assert "the model is not sure enough" in [solution["reason"] for solution in solutions]


def test_overload_is_refused_while_the_model_is_busy_and_loses_nothing(client, held):
    count = MOST_WAITING // MOST_TEXTS
    taken = [held.submit(client.solve, *[""] * MOST_TEXTS) for _ in range(count)]
    held.until_waiting(MOST_WAITING + 1)
    refused = client.post(texts=TEXTS * 2)
    assert (refused.status, refused.headers["Retry-After"]) == (503, "1")
    small = held.submit(client.solve, TEXTS[0])  # large requests cannot take its room
    held.until_waiting(MOST_WAITING + 2)
    held.release()
    assert [len(reply.result()) for reply in taken] == [MOST_TEXTS] * count
    assert small.result()[0]["equation"]


def test_a_short_request_joins_the_next_batch_of_a_heavy_one_and_batches_are_bounded(client, held):
    batches = []
    with before_each_batch(lambda texts, words: batches.append((texts, words))):
        heavy = held.submit(client.solve, *[LONG] * 60)
        held.until_waiting(61)
        short = held.submit(client.solve, TEXTS[0])
        held.until_waiting(62)
        held.release()
        assert short.result()[0]["equation"] and len(heavy.result()) == 60
    assert max(texts * words for texts, words in batches) <= BATCH_COST
    assert batches[0][0] < 60 and sum(texts for texts, _ in batches) == 61


def test_requests_take_turns():
    async def order():
        done = []
        batcher = Batcher(lambda items: done.extend(items[:2]) or items[:2], 8, 100)
        await asyncio.gather(batcher.submit("aaaaaa"), batcher.submit("b"), batcher.submit("cc"))
        return "".join(done)

    assert asyncio.run(order()) == "abcacaaaa"


def test_a_client_that_has_gone_is_not_served(client, held):
    with closing(http.client.HTTPConnection("127.0.0.1", client.port)) as connection:
        connection.request("POST", "/solve", json.dumps({"texts": TEXTS}), JSON)
        held.until_waiting(len(TEXTS) + 1)
    held.until_waiting(1)
    held.release()
    assert client.solve(TEXTS[0]) and held.sizes == [1, 1]


@pytest.mark.parametrize(
    "sent", [b"", b"POST /so", b"POST /solve HTTP/1.1\r\nHost: h\r\nContent-Length: 9\r\n\r\n{"]
)
def test_a_half_sent_request_times_out(client, monkeypatch, sent):
    monkeypatch.setattr("usm.serving.listening.SECONDS_TO_SEND", 0.05)
    with socket.create_connection(("127.0.0.1", client.port), timeout=60) as connection:
        connection.sendall(sent)
        assert connection.recv(100) == b""


def test_a_bad_item_fails_alone(client, model):
    bad = {"not a string": None, "empty": "", "limit": "1 " * 9000, "damaged": "Add 2 \ud800"}
    first, *failed, nested, last = client.solve(TEXTS[0], *bad.values(), {"a": [1]}, TEXTS[1])
    assert [first, last] == as_served(model.solve_many(TEXTS[:2]))
    assert all(why in solution["reason"] for why, solution in zip(bad, failed, strict=True))
    assert nested == failed[0]


def test_a_text_that_breaks_the_model_fails_alone(client, model, caplog):
    def run_out_of_memory(texts, words):
        if words > 100:
            raise RuntimeError("out of memory")

    expected = as_served(model.solve_many(TEXTS[:5]))
    with before_each_batch(run_out_of_memory):
        solutions = client.solve(*TEXTS[:2], "Bo has some plums. " * 25 + TEXTS[0], *TEXTS[2:5])
    assert "the model failed" in solutions.pop(2)["reason"]
    assert solutions == expected and "out of memory" in caplog.text


def test_an_oversized_request_is_refused_unread(client):
    assert client.post(texts=["1"] * (MOST_TEXTS + 1)).status == 413
    promised = JSON | {"Content-Length": str(MOST_BYTES + 1)}
    assert client.request("POST", "/solve", b"", promised).status == 413
    assert client.request("POST", "/solve", iter([b" " * (MOST_BYTES + 1)])).status == 413


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('{"texts": [', "JSON"),
        ("", "the body"),
        ('["Add 2 to 3."]', "the body"),
        ('{"text": "Add 2 to 3."}', "texts"),
        ('{"texts": "Add 2 to 3."}', "valid list"),
        ('{"texts": [], "min_precison": 0.9}', "min_precison"),
        ('{"texts": [], "min_precision": 90}', "less than 1"),
        ('{"texts": [], "min_precision": NaN}', "min_precision"),
        ('{"texts": [], "min_precision": 0.999}', "most that it can promise"),
        ('{"texts": [], "decimal_mark": ","}', "'comma'"),
        ('{"texts": [], "\\ud800": 1}', "Send"),
        pytest.param("[" * 100_000, "parsing", id="deep"),
        (b'{"texts": ["\xff"]}', "parsing"),
    ],
)
def test_a_malformed_request_gets_one_short_sentence(client, body, message):
    reply = client.request("POST", "/solve", body)
    assert reply.status in (400, 422) and message in reply.json()["detail"]


def test_a_body_of_another_type_is_told_the_header(client):
    reply = client.request("POST", "/solve", '{"texts": []}', {"Content-Type": "text/plain"})
    assert (reply.status, b"application/json" in reply.body) == (422, True)


def test_a_request_cannot_lower_the_servers_precision(model):
    parts, expected = read_model(ENGLISH), model.solve_many(TEXTS, min_precision=0.9)
    assert 0 < sum(solution.answer is None for solution in expected) < len(TEXTS)
    with served(create_app(parts, Threshold.of(parts, 0.9, None))) as client:
        assert client.solve(*TEXTS) == as_served(expected)
        assert client.solve(*TEXTS, min_precision=0.5) == as_served(expected)


def test_what_cannot_be_served_is_refused_at_the_start():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        for options, message in {
            (): "Choose another --host or --port",
            ("--min-precision", 0.999): "most that it can promise",
            ("--host", ""): "--host is empty",
        }.items():
            outcome = usm_command("serve", ENGLISH, "--port", port, *options)
            assert (outcome.code, message in outcome.errors) == (2, True)
