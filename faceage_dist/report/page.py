"""A template as one HTML file that holds all it needs, and may fetch nothing."""

import base64
import hashlib
import io
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

REPORT = "report.html"


def render_page(template: str, **values: Any) -> bytes:
    page = io.BytesIO()
    # A file's name may hold bytes that are no text.
    page.writelines(part.encode(errors="replace") for part in _environment().get_template(template).generate(values))
    return page.getvalue()


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    style, script = ((files(__package__) / "templates" / name).read_text("utf-8") for name in ("page.css", "page.js"))
    policy = (
        f"default-src 'none'; img-src data:; style-src {_allowed(style)}; script-src {_allowed(script)}; "
        "base-uri 'none'; form-action 'none'"
    )
    environment.globals.update(style=style, script=script, policy=policy)
    return environment


def _allowed(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
