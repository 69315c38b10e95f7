"""The docs say what the code does."""

import re
import shlex

import pytest
from pydantic import BaseModel

from tests.support import ROOT
from usm.cli.main import app
from usm.configuration import load_config
from usm.settings import Config

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def settings_rows(schema=Config, prefix=""):
    for name, field in schema.model_fields.items():
        if isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel):
            yield from settings_rows(field.annotation, f"{name}.")
            continue
        default = "unset" if field.default in (None, {}) else f"`{str(field.default).lower()}`"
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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_commands_exist(page):
    import typer.main

    text = page.read_text()
    for target in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / target).exists()
    shell = "".join(re.findall(r"(?s)```sh\n(.*?)```", text)).replace("\\\n", "")
    for line in re.findall(r"(?m)^usm (.*)", shell):
        words, command = shlex.split(line, comments=True), typer.main.get_command(app)
        is_run = words[0] == "run"
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        given = command.make_context("usm", words).params  # raises on an unknown option
        if is_run:
            load_config(None, [each for each in given["settings"] or () if "=" in each])
