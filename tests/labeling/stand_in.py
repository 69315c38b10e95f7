"""An OpenAI-compatible server on loopback that says what a test tells it to."""

import json
import re
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Request(NamedTuple):
    body: dict
    key: str
    time: float
    path: str

    @property
    def text(self):
        return self.body["messages"][-1]["content"]


class Response(NamedTuple):
    body: object
    status: int = 200
    headers: tuple = ()


def says(content, finish="stop", tokens=(50, 10)):
    usage = tokens and dict(zip(("prompt_tokens", "completion_tokens"), tokens, strict=True))
    choice = {"message": {"role": "assistant", "content": content}, "finish_reason": finish}
    return Response({"choices": [choice], "usage": usage})


def refuses(status, message="no", retry_after=None):
    headers = (("Retry-After", str(retry_after)),) if retry_after else ()
    return Response({"error": {"message": message}}, status, headers)


def adds(request):
    return says("Equation: " + " + ".join(re.findall(r"\d+", request.text)))


def in_turn(*responses):
    """Give these first, and then add. None breaks the connection."""
    left = list(responses)
    return lambda request: left.pop(0) if left else adds(request)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = Request(body, self.headers["Authorization"], time.monotonic(), self.path)
        self.server.requests.append(request)
        is_known = self.path.partition("?")[0] == "/v1/chat/completions"
        response = self.server.respond(request) if is_known else refuses(404)
        if response is None:
            self.close_connection = True
            return
        content = response.body
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        with suppress(OSError):  # the client may have given up
            self.send_response(response.status)
            for header in (*response.headers, ("Content-Length", str(len(content)))):
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 64

    def handle_error(self, *_):
        pass


@contextmanager
def stand_in(respond=adds):
    """Yield the server, with its `address`, its `requests` so far, and `respond` to replace."""
    with _Server(("127.0.0.1", 0), _Handler) as server:
        server.requests, server.respond = [], respond
        server.address = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
