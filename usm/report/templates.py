"""Renders the pages. One that carries a script may run no other."""

import base64
import hashlib
import re
from functools import cache
from importlib import resources
from typing import Any

import jinja2
from markupsafe import Markup, escape

from usm.report.summary import counted


@cache
def template(package: str, name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(package, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.filters |= {"counted": counted, "with_code": _with_code}
    return environment.get_template(name)


def render(package: str, name: str, script_name: str, /, **values: Any) -> str:
    """Fill one of the package's templates, which also gets `script` and `script_hash`."""
    script = resources.files(package).joinpath(script_name).read_text("utf-8")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    page = template(package, name).render(values, script=script, script_hash=digest)
    return page.encode(errors="replace").decode()  # a damaged row may hold half a character


def _with_code(message: str) -> Markup:
    """Show what a message for the console has in backticks as code."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(message))))
