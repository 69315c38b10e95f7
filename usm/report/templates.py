"""Renders a page that carries its one script, and may run no other."""

import base64
import hashlib
from importlib import resources
from typing import Any

import jinja2


def render(package: str, name: str, script_name: str, /, **values: Any) -> str:
    """Fill one of the package's templates, which also gets `script` and `script_hash`."""
    script = resources.files(package).joinpath(script_name).read_text("utf-8")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(package, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    template = environment.get_template(name)
    page = template.render(values, script=script, script_hash=digest)
    return page.encode(errors="replace").decode()  # a damaged row may hold half a character
