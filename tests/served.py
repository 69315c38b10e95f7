"""A stored model served from this process, on loopback, and a client for it."""

import http.client
import json
import socket
import threading
from contextlib import closing, contextmanager
from typing import NamedTuple

import pytest

from tests.support import ROOT
from usm.serving.listening import server_for

ENGLISH = ROOT / "tests" / "stored" / "format-2" / "english"
CHINESE = ENGLISH.with_name("chinese")
JSON = {"Content-Type": "application/json"}


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def json(self):
        return json.loads(self.body)


class Client(NamedTuple):
    port: int

    def request(self, method, path, body=None, headers=JSON):
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=100)) as connection:
            connection.request(method, path, body, headers)
            reply = connection.getresponse()
            return Reply(reply.status, reply.headers, reply.read())

    def get(self, path):
        return self.request("GET", path)

    def post(self, **content):
        return self.request("POST", "/solve", json.dumps(content))

    def solve(self, *texts, **options):
        reply = self.post(texts=texts, **options)
        assert reply.status == 200, reply.body
        return reply.json()["solutions"]


@contextmanager
def served(app):
    server = server_for(app)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            yield Client(listener.getsockname()[1])
        finally:
            server.should_exit = True
            thread.join()


def as_served(solutions):
    """Confidence differs in its last digits from one batch to another."""
    return [
        each.to_dict() | {"confidence": pytest.approx(each.confidence, abs=1e-4)}
        for each in solutions
    ]
