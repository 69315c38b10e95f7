"""A command replaces a file only if usm wrote it, for that purpose, and nobody has changed it."""

import os
import shutil

import pytest

from tests.served import ENGLISH
from tests.support import STORED, as_lines, generated, usm_command
from usm.errors import UsmError
from usm.storage.output import Output

RUN = STORED / "format-3" / "run"
# Each command, and a file that it writes.
WRITERS = {
    "predict": (("predict", ENGLISH, "in.jsonl", "--out", "out.xlsx"), "out.xlsx"),
    "review": (("review", ENGLISH, "in.jsonl", "--out", "out.html"), "out.html"),
    "suggest": (("suggest", ENGLISH, "in.jsonl", "--out", "out.csv"), "out.csv"),
    "calibrate": (("calibrate", ENGLISH, "in.jsonl", "--out", "new"), "new/model.json"),
    "doubts": (("doubts", RUN, "--out", "out.csv"), "out.csv"),
    "report": (("report", RUN, "--out", "test.html"), "test.csv"),
    "check": (("data", "check", "in.jsonl", "--rejected", "out.csv"), "out.csv"),
    "convert": (("data", "convert", "in.jsonl", "--out", "out.jsonl"), "out.jsonl"),
    "demo": (("data", "demo", "--out", "demo"), "demo/test.csv"),
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    odd = [{"text": "Add 1 to 2.", "equation": "1+"}, {"text": "Add 3 to 4."}]
    (tmp_path / "in.jsonl").write_text(as_lines([*generated(25), *odd]))
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("name", WRITERS)
def test_a_command_can_be_repeated_and_keeps_a_users_work_unless_forced(name, folder):
    command, file = WRITERS[name][0], folder / WRITERS[name][1]

    def assert_kept():
        file.parent.mkdir(exist_ok=True)
        file.write_text("my work")
        before = set(folder.rglob("*"))
        refused = usm_command(*command)
        assert (refused.code, file.read_text(), set(folder.rglob("*"))) == (2, "my work", before)
        assert file.name in refused.errors and "--force" in refused.errors

    assert_kept()
    assert usm_command(*command, "--force").code == usm_command(*command).code == 0
    assert file.read_bytes() != b"my work"
    assert_kept()


def test_one_commands_file_is_not_anothers_to_replace(folder):
    assert usm_command("data", "convert", "in.jsonl", "--out", "labeled.jsonl").code == 0
    labels = (folder / "labeled.jsonl").read_bytes()
    assert usm_command("predict", ENGLISH, "in.jsonl", "--out", "labeled.jsonl").code == 2
    assert (folder / "labeled.jsonl").read_bytes() == labels


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_not_even_force_writes_to_an_input_under_another_name(link, folder):
    link(folder / "in.jsonl", folder / "link.jsonl")
    for source, target in (("in.jsonl", "link.jsonl"), ("link.jsonl", "in.jsonl")):
        refused = usm_command("predict", ENGLISH, source, "--out", target, "--force")
        assert (refused.code, "is an input" in refused.errors) == (2, True)


def test_nothing_is_written_inside_an_input_folder(folder):
    (folder / "bank").mkdir()
    shutil.copy(folder / "in.jsonl", folder / "bank")
    os.symlink(folder / "bank", folder / "alias")
    for target in ("bank/in.jsonl", "bank/new.jsonl", "alias/new.jsonl"):
        refused = usm_command("predict", ENGLISH, "bank", "--out", target, "--force")
        assert (refused.code, "input folder" in refused.errors) == (2, True)


def test_a_file_that_is_saved_while_the_command_works_is_kept(folder):
    output = Output.file("out.csv", "predict", [".csv"])
    with pytest.raises(UsmError, match="--force"), output.writing() as stream:
        stream.write(b"answers")
        (folder / "out.csv").write_text("my work")
    assert (folder / "out.csv").read_text() == "my work"


def test_a_bucket_is_guarded_like_a_disk(folder):
    output = Output.file(f"memory://{folder.name}/out.csv", "predict", [".csv"])
    for content in ("first", "second"):
        output.write(content)
    output.unguarded.write("my work")
    with pytest.raises(UsmError, match="has been changed"):
        output.write("third")


def test_calibrating_never_replaces_the_model_that_it_reads(folder):
    model = shutil.copytree(ENGLISH / "model", folder / "run" / "model")
    for named in (model, model.parent):
        refused = usm_command("calibrate", named, "in.jsonl", "--out", model, "--force")
        assert (refused.code, "is an input" in refused.errors) == (2, True)


def test_a_file_of_a_release_without_hashes_is_kept_before_it_is_replaced(folder):
    (folder / "best.yaml").write_text("my edit")
    file = Output.folder(folder, "results") / "best.yaml"
    for content in ("first", "second"):
        file.adopt()
        file.write(content)
    assert (folder / "replaced" / "best.yaml").read_text() == "my edit"
    file.unguarded.write("another edit")
    with pytest.raises(UsmError, match="has been changed"):
        file.adopt()
