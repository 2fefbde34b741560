import pytest
from playwright.sync_api import expect

from uavdemo.models.blocks import trace_blocks
from uavdemo.models.size import architecture_size
from uavdemo.ui.networks.changes import changes
from uavdemo.ui.networks.diagram import lay_out


@pytest.mark.parametrize(
    ("name", "changed"),
    [
        ("spdc-yolo-n", {"CGB", "C2f-PPA", "SBA", "DyHead", "Resized"}),
        ("pmse-yolo-n", {"PMSE", "SCFPN", "A finer head", "Resized"}),
    ],
)
def test_the_blocks_add_up_to_the_network_and_each_has_a_place_of_its_own(name, changed):
    blocks, (parameters, gflops) = trace_blocks(name), architecture_size(name)
    assert sum(block.parameters for block in blocks) == parameters - 16  # the head's fixed bins
    assert sum(block.gflops for block in blocks) == pytest.approx(gflops, abs=0.1)
    assert {each.name for each in changes(blocks, trace_blocks("yolov8n")).values()} == changed
    cells = [(each.column, level) for each in lay_out(blocks).placed for level in each.block.levels]
    assert len(set(cells)) == len(cells)
    read = {path for block in blocks for path in block.sources}
    assert {block.kind for block in blocks if block.path not in read} == {"Detect"}


def test_the_models_tab_draws_a_network_beside_its_baseline(page):
    page.get_by_role("tab", name="Models", exact=True).click()
    titles = ["yolov8n 3,007,598 parameters", "spdc-yolo-n 1,559,381 parameters"]
    expect(page.locator(".networks h2")).to_contain_text(titles)
    expect(page.locator(".networks .marked", has_text="CGB")).to_have_count(4)
    expect(page.get_by_role("row", name="SBA")).to_contain_text("Joins a deep and a shallow map")
