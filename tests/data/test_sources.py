from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from uavdemo import InputError
from uavdemo.data.sources import find_sources, skipped_files, uploaded_sources

paths = st.builds(
    lambda folder, stem, suffix: Path("/flight", folder, stem + suffix),
    st.sampled_from(["", "a", "A", "b", "a/b", "../c"]),
    st.sampled_from(["x", "X", "x-2", "x.jpg", "classes"]),
    st.sampled_from([".jpg", ".JPG", ".png", ".mp4", ""]),
)


@given(st.lists(paths, unique=True), st.sampled_from([find_sources, uploaded_sources]))
def test_no_two_files_share_a_name_even_without_case(files, name_them):
    names = [source.name.casefold() for source in name_them(files)]
    assert len(set(names)) == len(files)
    assert not any(name == "classes" or ".." in name or name.startswith("/") for name in names)


def test_only_namesakes_keep_their_folder_or_suffix():
    files = ["/f/day1/a.jpg", "/f/day2/a.jpg", "/f/day1/b.jpg", "/f/c.jpg", "/f/c.png"]
    sources = find_sources(map(Path, files))
    assert [source.name for source in sources] == ["day1/a", "day2/a", "b", "c.jpg", "c.png"]
    assert [source.file_name for source in sources][::3] == ["day1/a.jpg", "c.jpg"]


def test_a_folder_gives_its_media_but_not_our_own_drawings(tmp_path):
    with pytest.raises(InputError, match="holds no pictures or videos"):
        find_sources([tmp_path])
    for name in ("a.JPG", "a.boxes.jpg", "clip.MOV", "clip.SRT", "clip.counts.png"):
        (tmp_path / name).touch()
    sources = find_sources([tmp_path, tmp_path / "a.JPG"])
    assert [(each.name, each.is_video) for each in sources] == [("a", False), ("clip", True)]
    skipped = [file.name for file in skipped_files([tmp_path])]
    assert skipped == ["a.boxes.jpg", "clip.SRT", "clip.counts.png"]


def test_files_keep_their_subfolders(tmp_path):
    for name in ("one/a.jpg", "one/x/b.jpg", "one/x/c.jpg", "two/x/b.jpg"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    sources = find_sources([tmp_path / "one", tmp_path / "two"])
    assert [each.name for each in sources] == ["a", "one/x/b", "x/c", "two/x/b"]


def test_a_browser_cannot_name_a_place_outside_the_results():
    places = ["../../a.jpg", "/etc/b.jpg", "C:\\c.jpg", "day/d.jpg"]
    sources = uploaded_sources([Path("/up/x.jpg")] * 4, places)
    assert [each.name for each in sources] == ["C_/c", "a", "day/d", "etc/b"]
