import io
import json
import subprocess
import sys

import imagecodecs
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageOps

from uavdemo import InputError, read_image
from uavdemo.data.examples import STREET
from uavdemo.data.pictures import list_pictures, picture_size

RGB = read_image(STREET.picture)[400:496, 300:460].copy()
GREY = RGB[..., 1]


def error(image, reference=RGB):
    return np.abs(image.astype(float) - reference).mean()


def encoded(kind, picture=None, **options):
    (picture or Image.fromarray(RGB)).save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("kind", "mode"),
    [(kind, "RGB") for kind in ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "BMP", "TIFF", "JPEG2000")]
    + [("JPEG", "CMYK"), ("TIFF", "CMYK"), ("PNG", "RGBA"), ("TIFF", "YCbCr")],
)
def test_every_format_gives_the_same_picture_whatever_its_name(tmp_path, kind, mode):
    path = tmp_path / "航拍 (1).jpg"
    quality = {"quality": 95} if kind in ("JPEG", "WEBP", "AVIF", "HEIF") else {}
    path.write_bytes(encoded(kind, Image.fromarray(RGB).convert(mode), **quality))
    image = read_image(path)
    assert image.dtype == np.uint8 and image.flags.c_contiguous and image.flags.writeable
    assert error(image) < 3


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(
    ("kind", "mode"),
    [
        ("JPEG", "RGB"),
        ("PNG", "RGB"),
        ("WEBP", "RGB"),
        ("AVIF", "RGB"),
        ("TIFF", "RGB"),
        ("TIFF", "CMYK"),
    ],
)
def test_pictures_come_upright(tmp_path, orientation, kind, mode):
    stored = Image.fromarray(RGB).convert(mode)
    stored.getexif()[ExifTags.Base.Orientation] = orientation
    quality = {} if kind == "TIFF" else {"quality": 95}
    (path := tmp_path / "turned").write_bytes(
        encoded(kind, stored, exif=stored.getexif(), **quality)
    )
    tagged = Image.fromarray(RGB)
    tagged.getexif()[ExifTags.Base.Orientation] = orientation
    upright = ImageOps.exif_transpose(tagged)
    assert picture_size(path) == upright.size
    assert error(read_image(path), np.asarray(upright)) < 3


def test_a_dji_file_gives_its_picture_and_not_its_preview(tmp_path):
    path = tmp_path / "DJI_0001.JPG"
    path.write_bytes(
        encoded("MPO", quality=95, save_all=True, append_images=[Image.new("RGB", (8, 8))])
    )
    assert error(read_image(path)) < 3


FIVE_BANDS = np.dstack([RGB, GREY, GREY])


@pytest.mark.parametrize(
    ("samples", "options"),
    [
        (RGB.astype(np.uint16) * 257, {"compression": "lzw", "predictor": True}),
        (RGB.astype(np.uint16) * 257, {"byteorder": ">", "bigtiff": True}),
        (RGB, {"compression": "jpeg", "tile": (32, 32), "compressionargs": {"level": 97}}),
        (FIVE_BANDS, {"photometric": "minisblack", "planarconfig": "contig"}),
        (FIVE_BANDS.transpose(2, 0, 1), {"photometric": "minisblack", "planarconfig": "separate"}),
    ],
)
def test_tiffs_of_any_depth_and_layout_give_their_first_three_bands(tmp_path, samples, options):
    tifffile.imwrite(tmp_path / "map.tif", samples, **options)
    assert error(read_image(tmp_path / "map.tif")) < 3


@pytest.mark.parametrize(
    ("samples", "gap"),
    [
        (GREY.astype(np.uint16) * 2 + 29_000, 0),
        (GREY.astype(np.int16) * 10 - 900, -9999),
        (GREY / np.float32(7) - 5, np.nan),
        (GREY / np.float32(7) - 5, np.finfo(np.float32).min),
        (RGB.astype(np.uint16) * 16, 0),
        (RGB / np.float32(255), -9999),
    ],
)
def test_sensor_values_are_stretched_and_gaps_do_not_set_the_contrast(tmp_path, samples, gap):
    samples = samples.copy()
    samples[:20] = gap
    nodata = [(42113, "s", 0, "-9999", True)] if gap == -9999 else []
    tifffile.imwrite(
        tmp_path / "map.tif",
        samples,
        photometric="rgb" if samples.ndim == 3 else None,
        extratags=nodata,
    )
    image = read_image(tmp_path / "map.tif")
    assert not image[:20].any()
    assert np.corrcoef(image[20:, :, 1].ravel(), GREY[20:].ravel())[0, 1] > 0.999
    assert np.ptp(image[20:]) > 200


def test_one_hot_pixel_does_not_darken_a_thermal_png(tmp_path):
    counts = GREY.astype(np.uint16) + 7000
    counts[5, 5] = 65_535
    Image.fromarray(counts).save(tmp_path / "thermal.png")
    assert read_image(tmp_path / "thermal.png").std() >= GREY.std()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "the file is empty"),
        (b"wind from the west\n", "not a picture"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "not a picture"),
        (encoded("JPEG")[:-900], "cut short"),
        (encoded("PNG")[:-900], "cut short"),
        (encoded("TIFF")[:-900], "cut short"),
        (b"P6 20000 15000 255 ", "20000×15000 pixels is too large; the limit is 250 megapixels"),
        (b"P6 90000 90000 255 ", "too large; the limit is 250 megapixels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_a_bad_file_is_named_with_the_cause(tmp_path, content, cause):
    (tmp_path / "bad.jpg").write_bytes(content)
    with pytest.raises(InputError, match=rf"^bad\.jpg: .*{cause}"):
        read_image(tmp_path / "bad.jpg")


@given(
    st.sampled_from(["JPEG", "PNG", "WEBP", "BMP", "TIFF"]),
    st.integers(0, 200),
    st.binary(max_size=4),
)
def test_a_damaged_header_gives_a_picture_or_an_input_error(tmp_path_factory, kind, at, junk):
    content, path = encoded(kind), tmp_path_factory.getbasetemp() / "damaged"
    path.write_bytes(content[:at] + junk + content[at + len(junk) :])
    try:
        image = read_image(path, max_pixels=1_000_000)
    except InputError as refusal:
        assert str(refusal).startswith("damaged: ")
    else:
        assert image.dtype == np.uint8 and image.shape[2] == 3 and image.size


def test_a_jpeg_stored_as_rgb_and_one_with_a_trailer_keep_their_colours(tmp_path):
    for content in (
        encoded("JPEG", quality=95, keep_rgb=True),
        encoded("JPEG", quality=95) + b"\xff\xda",
    ):
        (tmp_path / "a.jpg").write_bytes(content)
        assert error(read_image(tmp_path / "a.jpg")) < 3


def test_listing_skips_hidden_files_and_other_kinds(tmp_path):
    for name in ("b.JPG", "a.png", "._a.png", "log.txt", "day/c.heic", ".trash/d.jpg"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert [path.name for path in list_pictures(tmp_path)] == ["a.png", "b.JPG"]
    assert [path.name for path in list_pictures(tmp_path, True)] == ["a.png", "b.JPG", "c.heic"]


def test_pictures_as_people_save_them(shared, tmp_path):
    maker = shared / "inputs" / "make_inputs.py"
    Image.open(STREET.picture).reduce(4).save(tmp_path / "base.png")
    subprocess.run(
        [sys.executable, maker, tmp_path / "base.png", STREET.labels, tmp_path], check=True
    )
    clean = read_image(tmp_path / "base.png")
    for case in json.loads((tmp_path / "manifest.json").read_text())["pictures"]:
        if case["expect"] == "refused":
            with pytest.raises(InputError, match=case["name"]):
                read_image(tmp_path / case["path"])
        elif case["expect"] == "opens":
            assert read_image(tmp_path / case["path"]).shape[2] == 3
        else:
            image = read_image(tmp_path / case["path"])
            assert np.corrcoef(image.mean(2).ravel(), clean.mean(2).ravel())[0, 1] > 0.96, case
            assert case["expect"] == "same_grey" or error(image, clean) < 5, case


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
def test_a_jpeg_may_lack_its_end_marker_but_no_pixel(tmp_path, mode, options):
    content, path = encoded("JPEG", Image.fromarray(RGB).convert(mode), **options), tmp_path / "a"
    path.write_bytes(content)
    whole = read_image(path)
    for lacking in (1, 2):
        path.write_bytes(content[:-lacking])
        assert np.array_equal(read_image(path), whole)
    path.write_bytes(content[:-200])
    with pytest.raises(InputError, match="cut short"):
        read_image(path)


def write_mosaic(path, bands, names, item="DESCRIPTION"):
    items = (f'<Item name="{item}" sample="{at}">{name}</Item>' for at, name in enumerate(names))
    tag = (42112, "s", 0, f"<GDALMetadata>{''.join(items)}</GDALMetadata>", True)
    tifffile.imwrite(path, bands, photometric="minisblack", planarconfig="contig", extratags=[tag])
    return path


@pytest.mark.parametrize("item", ["DESCRIPTION", "COLORINTERP"])
@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["Blue", "Green", "Red"], [30, 20, 10]),
        (["Red edge", "blue", "Green (560 nm)", "NIR", "RED"], [50, 30, 20]),
        (["Green", "Red", "RedEdge", "NIR"], [20, 10, 10]),
        (["B1", "B2", "B3", "B4"], [10, 20, 30]),
    ],
)
def test_a_mosaics_bands_go_by_their_names(tmp_path, item, names, expected):
    bands = np.full((8, 9, len(names)), range(10, 10 * len(names) + 1, 10), np.uint8)
    assert (
        read_image(write_mosaic(tmp_path / "a.tif", bands, names, item))[3, 3].tolist() == expected
    )


@pytest.mark.parametrize("kind", ["tiff", "named", "png", "grey"])
def test_transparent_pixels_play_no_part_in_the_contrast(tmp_path, kind):
    bands, path = np.full((30, 30, 4), (65535, 65535, 65535, 0), np.uint16), tmp_path / "a"
    bands[5:25, 5:25] = 500, 500, 500, 65535
    bands[10:20, 10:20, :3] = 3500
    if kind == "png":
        path.write_bytes(imagecodecs.png_encode(bands))
    elif kind == "named":
        write_mosaic(path, bands, ["Red", "Green", "Blue", "Alpha"])
    else:
        samples, colour = (bands, "rgb") if kind == "tiff" else (bands[..., 2:], "minisblack")
        tifffile.imwrite(path, samples, photometric=colour, extrasamples=["unassalpha"])
    assert read_image(path)[[0, 6, 15], 15, 0].tolist() == [0, 0, 255]


def test_junk_never_reaches_an_open_that_another_library_replaced(tmp_path, monkeypatch):
    monkeypatch.setattr(Image, "open", lambda *_, **__: pytest.fail("it would install a package"))
    (tmp_path / "a.jpg").write_text("Wind from the west.")
    with pytest.raises(InputError, match="not a picture"):
        read_image(tmp_path / "a.jpg")
