"""The browser's share of the app: the files under `web/`."""

import base64
import json
import secrets
from pathlib import Path
from typing import Any

import jinja2

from uavdemo.ui.storage import file_url

WEB = Path(__file__).parent / "web"
SAVE_FILE = "href => { Object.assign(document.createElement('a'), {href, download: ''}).click() }"

# Escaped here, because gr.HTML's own templates would run a `${…}` in a file's name.
_TEMPLATES = jinja2.Environment(loader=jinja2.FileSystemLoader(WEB), autoescape=True)
_TEMPLATES.filters["url"] = file_url


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(values)


def script(*names: str) -> str:
    """These files as one script, for gr.HTML's `js_on_load`."""
    return "\n".join((WEB / name).read_text("utf-8") for name in names)


def as_value(payload: dict[str, Any]) -> str:
    """JSON for a viewer. It differs each time, as the page reacts only to a value that changed."""
    text = json.dumps(payload | {"id": secrets.token_hex(4)}, separators=(",", ":"))
    return text.replace("<", r"\u003c")


def data_url(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
