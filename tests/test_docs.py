"""The docs say what the code does."""

import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import (
    LEARNING,
    ROOT,
    TINY,
    generated,
    overrides,
    read_lines,
    shell_in,
    usm_command,
)
from usm.cli.main import application
from usm.config.loading import load_config
from usm.data.rows.writing import write_table
from usm.storage.location import Location

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_reference_pages_are_those_of_the_code():
    for name, text in runpy.run_path(str(ROOT / "docs" / "reference.py"))["pages"]().items():
        assert (ROOT / "docs" / name).read_text() == text, "run `make docs`"


def test_the_docs_name_every_benchmark_and_sweep_and_none_that_is_gone():
    pages = [*PAGES, *(ROOT / "usm").rglob("README.md")]
    text = "".join(page.read_text() for page in pages)
    scripts = re.findall(r"\bbenchmarks[/.](\w+)", text)
    sweeps = re.findall(r"\btune_configs/(\w+)\.yaml", text)
    for folder, named in (("benchmarks", scripts), ("tune_configs", sweeps)):
        assert set(named) == {path.stem for path in (ROOT / folder).glob("[a-z]*")}


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", re.sub(r"(?s)```.*?```", "", page.read_text()))
    return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


def commands_in(text):
    shell = shell_in(text).replace("\\\n", "").replace(" &\n", "\n")
    return [shlex.split(line, comments=True) for line in re.findall(r"(?m)^usm (.*)", shell)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_commands_exist(page):
    import typer.main

    text = page.read_text()
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / (name or page.name)
        assert target.exists() and (not anchor or anchor in anchors(target))
    for words in commands_in(text):
        command = typer.main.get_command(application())
        is_run = words[0] == "run" and page.name != "plugins.md"
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        given = command.make_context("usm", words).params  # raises on an unknown option
        if is_run:
            load_config(None, [each for each in given["settings"] or () if "=" in each])


@pytest.mark.slow
def test_the_pages_on_your_own_data_and_its_model_work_as_written(tiny, tmp_path, monkeypatch):
    """But for a smaller model, which has no folds to doubt labels by, and for the downloads."""
    monkeypatch.chdir(tmp_path)
    texts = [{"text": row["text"]} for row in generated(30, seed=5)]
    files = {"labeled.xlsx": read_lines(tiny["data.train"]), "test.csv": generated(5)}
    files["sample.csv"] = generated(30, seed=6)
    for name, rows in (files | {"unlabeled.csv": texts, "new.csv": texts}).items():
        write_table(Location.of(name), rows)
    small = overrides(TINY | LEARNING | {"data.label_ratio": 1, "data.valid_share": 0.2})
    names = ("data.md", "models.md", "review.md")
    text = "".join((ROOT / "docs" / name).read_text() for name in names)
    commands = [words for words in commands_in(text) if not {"fetch", "doubts"} & set(words)]
    for words in sorted(commands, key=lambda words: words[0] == "compare"):  # it needs both runs
        outcome = usm_command(*words, *(small if words[0] == "run" else []))
        assert outcome.code == 0, (words, outcome.errors)
    (program,) = re.findall(r"(?s)```python\n(.*?)```", text)
    assert "41" in subprocess.check_output([sys.executable, "-c", program], text=True)
    assert all(Path(name).exists() for name in ("answers.xlsx", "sure.csv", "runs/next/model"))
