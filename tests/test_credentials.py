"""No password, key or signature in an address is printed or stored."""

import http.server
import threading
from pathlib import Path

import pytest

from tests.served import ENGLISH
from tests.support import overrides, usm_command
from usm.credentials import without_credentials
from usm.tracking.address import tracking_uri


@pytest.mark.parametrize(
    ("given", "shown"),
    {
        "http://bo:hunter2@host:5000/a": "http://host:5000/a",
        "https://bo@mail.example:hun@ter2@host": "https://host",
        "https://hunter2@host/a": "https://host/a",
        "postgresql+psycopg://bo:hun/ter 2@host/db": "postgresql+psycopg://host/db",
        "postgresql://host/db?password=hunter2": "postgresql://host/db",
        "mysql://host/db?user=bo&PASSWORD=hunter2&ssl=1": "mysql://host/db?user=bo&ssl=1",
        "At s3://KEY:hunter2@bucket/a?region=x it failed.": "At s3://bucket/a?region=x it failed.",
        "http://host:5000/a@b": "http://host:5000/a@b",
        "abfs://container@account/a": "abfs://container@account/a",
        "sqlite:////a/b:c@d.db": "sqlite:////a/b:c@d.db",
        "https://host/a.csv?X-Amz-Signature=hunter2": "https://host/a.csv?X-Amz-Signature=REDACTED",
        "See https://host/a?dl=1&rlkey=hunter2.": "See https://host/a?dl=1&rlkey=REDACTED.",
        "https://host/a?hunter2": "https://host/a?REDACTED",
    }.items(),
)
def test_an_address_loses_its_credentials_and_nothing_else(given, shown):
    assert without_credentials({"uri": [given]}) == {"uri": [shown]}


def test_a_stored_address_takes_its_password_from_the_same_one_in_the_environment(monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "http://bo:hunter2@127.0.0.1:5000")
    assert tracking_uri("http://127.0.0.1:5000") == "http://bo:hunter2@127.0.0.1:5000"
    assert tracking_uri("http://127.0.0.1:5001") == "http://127.0.0.1:5001"


@pytest.fixture
def link(tiny):
    """A signed link to the training file, on a server that gives it for that signature alone."""
    content = Path(tiny["data.train"]).read_bytes()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(200 if self.path == "/train.jsonl?sig=hunter2" else 403)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(content)

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://bo:hunter2@127.0.0.1:{server.server_port}/train.jsonl?sig=hunter2"
        server.shutdown()


@pytest.mark.slow
def test_a_data_files_secret_is_in_no_message_file_or_record(link, tiny, tmp_path):
    own = {"data.train": link, "tracking.uri": f"sqlite:///{tmp_path}/mlflow.db"}
    outcomes = [
        usm_command("run", *overrides(tiny | own), "--out", tmp_path / "run"),
        usm_command("run", *overrides(tiny | own), "--dry-run"),
        usm_command("data", "check", link, "--json", "--rejected", tmp_path / "rejected.csv"),
        usm_command("review", ENGLISH, link, "--out", tmp_path / "review.html"),
        usm_command("data", "check", link.replace("train", "absent")),
        usm_command("run", tmp_path / "run" / "config.yaml", "--dry-run"),
    ]
    assert [each.code for each in outcomes] == [0, 0, 0, 0, 2, 2]
    assert "Give the whole address again" in outcomes[-1].errors
    assert "hunter2" not in str(outcomes)
    assert not [file for file in tmp_path.rglob("*.*") if _holds_secret(file)]


def _holds_secret(file):
    return file.is_file() and b"hunter2" in file.read_bytes()
