"""Renders a page that carries its one script, and may run no other."""

import base64
import hashlib
from importlib import resources
from typing import Any

import jinja2


def render(package: str, name: str, /, **values: Any) -> str:
    """Fill the package's `NAME.html`, which also gets `NAME.js` as `script` and `script_hash`."""
    script = resources.files(package).joinpath(f"{name}.js").read_text("utf-8")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(package, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    template = environment.get_template(f"{name}.html")
    page = template.render(values, script=script, script_hash=digest)
    return page.encode(errors="replace").decode()  # a damaged row may hold half a character
