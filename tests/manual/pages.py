"""The manual's pages, and the code that they show."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = ["README.md", "CHANGELOG.md", "checkpoints/README.md"]
PAGES += sorted(f"docs/{path.name}" for path in ROOT.glob("docs/*.md"))
_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def read(page):
    return (ROOT / page).read_text("utf-8")


def blocks(text, language):
    return [code for kind, code in _BLOCK.findall(text) if kind == language]


def prose(text):
    return _BLOCK.sub("", text)


def section(page, heading):
    """From a heading of the third level to the next heading."""
    return re.split(r"\n##+ ", read(page).split(f"\n### {heading}\n")[1])[0]
