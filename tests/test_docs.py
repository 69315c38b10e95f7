"""The docs say what the code does."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from pydantic import BaseModel

from tests.support import LEARNING, ROOT, TINY, generated, overrides, read_lines, usm_command
from usm.cli.main import app
from usm.config.loading import PRESETS, load_config
from usm.config.settings import Config
from usm.data.writing import write_table
from usm.storage.location import Location

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def settings_rows(schema=Config, prefix=""):
    for name, field in schema.model_fields.items():
        if isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel):
            yield from settings_rows(field.annotation, f"{name}.")
            continue
        default = "unset" if field.default in (None, {}, []) else f"`{str(field.default).lower()}`"
        choices = [
            f"`{each}`"
            for each in getattr(field.annotation, "__args__", ())
            if isinstance(each, str)
        ]
        listed = f" One of {', '.join(choices)}." if choices else ""
        yield f"| `{prefix}{name}` | {default} | {' '.join(field.description.split())}{listed} |"


def test_the_settings_page_is_the_config_models():
    page = (ROOT / "docs" / "settings.md").read_text()
    assert "\n".join(settings_rows()) in page, "print settings_rows() into the page"
    assert all(f"| `{key}` | `{value}` |" in page for key, value in PRESETS["paper"].items())


def commands_in(text):
    shell = "".join(re.findall(r"(?s)```sh\n(.*?)```", text)).replace("\\\n", "")
    return [shlex.split(line, comments=True) for line in re.findall(r"(?m)^usm (.*)", shell)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_commands_exist(page):
    import typer.main

    text = page.read_text()
    for target in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / target).exists()
    for words in commands_in(text):
        command = typer.main.get_command(app)
        is_run = words[0] == "run"
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        given = command.make_context("usm", words).params  # raises on an unknown option
        if is_run:
            load_config(None, [each for each in given["settings"] or () if "=" in each])


def test_the_pages_on_your_own_data_and_its_model_work_as_written(tiny, tmp_path, monkeypatch):
    """But for a smaller model, and for the downloads."""
    monkeypatch.chdir(tmp_path)
    texts = [{"text": row["text"]} for row in generated(30, seed=5)]
    files = {"labeled.xlsx": read_lines(tiny["data.train"]), "test.csv": generated(5)}
    for name, rows in (files | {"unlabeled.csv": texts, "new.csv": texts}).items():
        write_table(Location.of(name), rows)
    small = overrides(TINY | LEARNING | {"data.label_ratio": 1, "data.valid_share": 0.2})
    text = "".join((ROOT / "docs" / name).read_text() for name in ("data.md", "models.md"))
    for words in (words for words in commands_in(text) if "fetch" not in words):
        outcome = usm_command(*words, *(small if words[0] == "run" else []))
        assert outcome.code == 0, (words, outcome.errors)
    (program,) = re.findall(r"(?s)```python\n(.*?)```", text)
    assert "41" in subprocess.check_output([sys.executable, "-c", program], text=True)
    assert all(Path(name).exists() for name in ("answers.xlsx", "sure.csv", "runs/next/model"))
