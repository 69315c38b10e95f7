import functools
import hashlib
import http.server
import json
import threading

import pytest

from tests.support import as_lines, read_lines, usm_command
from usm.data.corpora import fetch

FIRST = [
    {"text": "Bo has 8 pens and gets 5.", "equation": "8+5", "answer": 13},
    {"text": "Bo has 2 pens and gets 3.", "equation": "2+3", "answer": 6},
    {"text": "A radius is 2.", "equation": "3.14*2*2"},
    {"text": "Halve 9.", "equation": "9/"},
    {"text": "Double 4.", "answer": 8},
    {"text": "Square 4."},
]
SECOND = [{"text": "bo has 8 pens, and gets 5"}, {"text": "Double 7."}, {"text": "New: 1."}]


@pytest.fixture
def files(tmp_path):
    for name, rows in {"first": FIRST, "second": SECOND}.items():
        (tmp_path / name).write_text(as_lines(rows))
    return tmp_path / "first", tmp_path / "second"


def test_check_reports_every_finding(files):
    report = usm_command("data", "check", *files, "--json").json()
    counts = [report[key] for key in ("read", "usable", "labeled", "answer_only", "unlabeled")]
    assert counts == [9, 8, 3, 1, 4]
    assert [each["row"] for each in report["rejected"]] == [4]
    assert [(each["row"], each["reason"]) for each in report["disagreements"]] == [
        (2, "2 + 3 is 5, but the answer is 6")
    ]
    assert (report["ceiling"], report["constants"]) == (2 / 5, {"3.14": 1})
    twins = [(each["exact"], each["masked"]) for each in report["twins"]]
    assert twins == [(0, 1), (0, 0), (1, 3), (1, 2)]  # within each, then each in the other
    assert "rejected, row 4: the equation '9/'" in usm_command("data", "check", files[0]).out


def test_convert_writes_usable_rows_and_names_the_others(files, tmp_path):
    outcome = usm_command("data", "convert", files[0], "--out", tmp_path / "out.jsonl")
    rows = read_lines(tmp_path / "out.jsonl")
    assert [row["id"] for row in rows] == ["1", "2", "3", "5", "6"]
    assert rows[2] == {
        "id": "3",
        "text": "A radius is 2.",
        "quantities": [2],
        "equation": "3.14 * 2 * 2",
        "answer": 12.56,
    }
    assert "row 4" in outcome.errors


@pytest.fixture
def mirror(tmp_path):
    """A server on loopback, and a function that publishes a file on it."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "site")
    server = http.server.HTTPServer(("127.0.0.1", 0), handler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

    def publish(path, content):
        (tmp_path / "site" / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "site" / path).write_bytes(content)

    yield f"http://127.0.0.1:{server.server_port}", publish
    server.shutdown()
    server.server_close()


def test_fetch_verifies_then_writes_all_or_nothing(mirror, tmp_path, monkeypatch):
    address, publish = mirror
    one, two = as_lines(FIRST).encode(), as_lines(SECOND).encode()
    downloads = {
        "a.json": fetch.Download("x/a", hashlib.sha256(one).hexdigest()),
        "b.json": fetch.Download("x/b", 3),
        "c.txt": fetch.Download("x/c", "ce013625030ba8dba906f756967f9e9ca394464a"),  # by git
    }
    monkeypatch.setitem(
        fetch.SOURCES, "toy", fetch.PublicDataset("Generated for this test.", downloads)
    )
    command = ("data", "fetch", "toy", "--out", tmp_path / "out", "--mirror", address)
    for path, content, complaint in [
        ("x/a", one + b" ", "checksum"),
        ("x/a", one, "404"),
        ("x/b", two[:-9], "2 records, not 3"),
        ("x/b", two, "404"),
        ("x/c", b"hello", "checksum"),
    ]:
        publish(path, content)
        outcome = usm_command(*command)
        assert (outcome.code, complaint in outcome.errors) == (2, True)
        assert not (tmp_path / "out").exists()
    publish("x/c", b"hello\n")
    assert "Generated for this test." in usm_command(*command).out
    assert {path.name: path.read_bytes() for path in (tmp_path / "out").glob("?.*")} == {
        "a.json": one,
        "b.json": two,
        "c.txt": b"hello\n",
    }
    (tmp_path / "out" / "a.json").write_text("my own")
    assert usm_command(*command).code == 2
    assert (tmp_path / "out" / "a.json").read_text() == "my own"


@pytest.mark.parametrize("name", ["mawps", "svamp", "gsm8k"])
def test_the_pinned_checksums_are_those_of_the_public_files(name, public_data, mirror, tmp_path):
    address, publish = mirror
    for file, download in fetch.SOURCES[name].downloads.items():
        publish(download.path, (public_data / name / file).read_bytes())
    outcome = usm_command("data", "fetch", name, "--out", tmp_path / "out", "--mirror", address)
    assert (outcome.code, "et al." in outcome.out) == (0, True)


def test_math23ks_validation_problems_and_their_copies_leave_its_training_file():
    published = [{"id": str(id), "original_text": text} for id, text in enumerate("abcb")]
    files = {
        "train": "\n".join(json.dumps(each, indent=4) for each in published),
        "valid": json.dumps([{"id": "1", "text": "processed"}]),
        "test": json.dumps({"id": "9", "original_text": "z"}, indent=4),
    }
    parts = fetch.SOURCES["math23k"].arrange({name: each.encode() for name, each in files.items()})
    ids = {
        name: [json.loads(line)["id"] for line in each.splitlines()] for name, each in parts.items()
    }
    assert ids == {"train.jsonl": ["0", "2"], "valid.jsonl": ["1"], "test.jsonl": ["9"]}
