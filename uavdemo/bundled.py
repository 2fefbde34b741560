"""The project's files that are not part of the package, but are installed with it."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent


def bundled(name: str) -> Path:
    """A wheel holds it inside the package; a checkout and a Space hold it beside."""
    inside = PACKAGE / "_bundled" / name
    return inside if inside.exists() else PACKAGE.parent / name
