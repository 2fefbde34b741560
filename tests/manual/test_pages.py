"""What the manual tells its reader to type or click."""

import re
import shlex
import tomllib
from dataclasses import replace

import pytest
import typer

from tests import foreign
from tests.labelled import write
from tests.manual.pages import PAGES, ROOT, blocks, prose, read
from uavdemo.cli import commands
from uavdemo.models.card import read_card, weights_path, write_card

# The recipes have tests of their own, and so has the web API, which needs a server.
SCRIPTS = {
    page: codes
    for page in PAGES
    if page != "docs/architecture.md"
    and (codes := [each for each in blocks(read(page), "python") if "gradio_client" not in each])
}


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page.read_text("utf-8")), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(read(page))):
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_commands_parse():
    shell = "\n".join(code for page in PAGES for code in blocks(read(page), "sh"))
    lines = re.findall(r"(?:^|-m )uavdemo (.*)", shell.replace("\\\n", " "), re.MULTILINE)
    assert len(lines) > 20
    for line in lines:
        command, words = typer.main.get_command(commands), shlex.split(line, comments=True)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        context = command.make_context("uavdemo", [], resilient_parsing=True)
        context.resilient_parsing = False
        given, left_over, _ = command.make_parser(context).parse_args(words)
        missing = [
            each.name for each in command.params if each.required and not given.get(each.name)
        ]
        assert not missing and not left_over, line


def test_the_layers_shown_are_those_that_are_checked():
    (contract,) = tomllib.loads(read("pyproject.toml"))["tool"]["importlinter"]["contracts"]
    rows = blocks(read("docs/architecture.md"), "text")[0].splitlines()
    assert [row.split("  ")[0] for row in rows] == contract["layers"]


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    """The files that the pages name. Its shipped models see small pictures, to be quick."""
    label = "10,10,40,30,1,4,0,0\n"
    files = {"street.jpg": foreign.IMAGE, "street.txt": label}
    for split in "train", "val":
        files[f"my-data/{split}/images/a.jpg"] = foreign.IMAGE
        files[f"my-data/{split}/annotations/a.txt"] = label
    folder = write(tmp_path_factory.mktemp("desk"), files)
    foreign.save(foreign.yolo(), folder / "best.pt")
    for name in "yolov8n", "spdc-yolo-n":
        write(folder, {f"shipped/{name}.safetensors": weights_path(name).read_bytes()})
        write_card(replace(read_card(name), input_size=320), folder / f"shipped/{name}.json")
    return folder


@pytest.mark.parametrize("page", SCRIPTS)
def test_python_runs(page, desk, monkeypatch):
    monkeypatch.chdir(desk)
    monkeypatch.setenv("UAVDEMO_RUNTIME", "torch")
    monkeypatch.setenv("UAVDEMO_CACHE", str(desk / "cache"))
    monkeypatch.setattr("uavdemo.models.card.CHECKPOINTS", desk / "shipped")
    # A report's files take seconds to draw, and are tested with it.
    monkeypatch.setattr("uavdemo.render.report.Report.save", lambda self, folder: None)
    exec("\n".join(SCRIPTS[page]), {})
