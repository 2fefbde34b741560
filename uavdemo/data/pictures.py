"""Reading pictures as cameras, phones and mapping tools save them."""

import io
import logging
import math
import mmap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePath
from typing import BinaryIO

import imagecodecs
import numpy as np
import pillow_heif
import tifffile
from PIL import ExifTags, Image, UnidentifiedImageError
from PIL.JpegImagePlugin import JpegImageFile

from uavdemo.data.bands import named_bands
from uavdemo.data.samples import STRIP_PIXELS, strips, to_rgb8
from uavdemo.errors import InputError
from uavdemo.turns import turn

MAX_PIXELS = 250_000_000
PICTURE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".webp", ".avif", ".heic", ".heif"}
    | {".bmp", ".tif", ".tiff", ".gif", ".jp2", ".ppm", ".pgm"}
)
# Named, because Pillow would otherwise hand an uploaded EPS file to Ghostscript.
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "BMP", "TIFF", "GIF", "JPEG2000", "PPM")
_TIFF_MAGIC = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
# Decoded straight into an array: Pillow's own copy takes longer and doubles the memory.
_PLAIN_MODES = ("RGB", "RGBA", "L")
_JPEG_SCAN, _JPEG_END = b"\xff\xda", b"\xff\xd9"
_DECODER_BYTES = {"WEBP": 16, "JPEG2000": 24, "BMP": 7, "PNG": 8, "GIF": 5}  # for each pixel
_MAX_BANDS = 16  # beyond this many, bands count against the pixel limit

pillow_heif.register_heif_opener()
# Pillow's own limit would turn away mosaics that we accept; ours is checked on every header.
Image.MAX_IMAGE_PIXELS = MAX_PIXELS
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
for library in ("tifffile", "imagecodecs"):  # a damaged file gets one message: ours
    logging.getLogger(library).addHandler(logging.NullHandler())


def read_image(path: str | Path, max_pixels: int = MAX_PIXELS) -> np.ndarray:
    """The picture as upright RGB, uint8, H×W×3. Deeper samples are stretched to 8 bits."""
    with turn(), _opened(Path(path), max_pixels) as source:
        if isinstance(source, tifffile.TiffPage):
            pixels = _tiff_pixels(source)
        elif source.format in ("JPEG", "MPO"):
            pixels = _jpeg_pixels(Path(path).read_bytes(), source.mode)
        elif source.format == "PNG" and source.mode in _PLAIN_MODES:
            pixels = _png_pixels(Path(path).read_bytes())
        else:
            pixels = _pixels(source)
        return _upright(pixels, _orientation(source))


def read_draft(path: Path, long_side: int) -> np.ndarray:
    """As `read_image`, but a JPEG may come smaller, down to `long_side`, and so sooner."""
    with turn(), _opened(path, MAX_PIXELS) as source:
        if _drafted(source, long_side):
            return _upright(np.asarray(source), _orientation(source))
    return read_image(path)


def _drafted(source: Image.Image | tifffile.TiffPage, long_side: int) -> bool:
    """Whether it is now set to decode at a smaller scale."""
    if not isinstance(source, JpegImageFile) or source.mode != "RGB":
        return False
    if "progressive" in source.info or _file_lacks_end(source):
        return False
    width, height = (side * long_side // max(source.size) or 1 for side in source.size)
    return bool(source.draft("RGB", (width, height)))


def _file_lacks_end(jpeg: Image.Image) -> bool:
    with mmap.mmap(jpeg.fp.fileno(), 0, access=mmap.ACCESS_READ) as content:  # type: ignore[attr-defined]
        return _lacks_end(content)


def _lacks_end(jpeg: bytes | mmap.mmap) -> bool:
    end = jpeg.rfind(_JPEG_END)
    return end < 0 or jpeg.find(_JPEG_SCAN, end) >= 0


def decoding_bytes(path: Path, draft_side: int | None = None) -> int:
    """About the most memory that `read_image` or `read_draft` takes, from the header alone."""
    with _opened(path, MAX_PIXELS) as source:
        if draft_side and _drafted(source, draft_side):
            return 7 * math.prod(_stored_size(source))
        pixels, turned = math.prod(_stored_size(source)), _orientation(source) > 1
        if isinstance(source, tifffile.TiffPage):
            samples, piece = source.nbytes, math.prod(source.chunks) * source.bitspersample // 8
            decoding = samples + (piece if source.compression != 1 or source.is_tiled else 0)
            if source.bitspersample > 8:  # the three bands that are shown may be copied
                decoding += 3 * pixels * (1 + source.bitspersample // 8)
            elif source.shape[2:] != (3,):
                decoding += 3 * pixels
        else:
            decoding = pixels * _bytes_a_pixel(source) + path.stat().st_size
        stretching = 100 * min(pixels, STRIP_PIXELS) * _is_deep(source)  # one strip, as floats
        return max(decoding + stretching, 6 * pixels * turned)


def _is_deep(source: Image.Image | tifffile.TiffPage) -> bool:
    if isinstance(source, tifffile.TiffPage):
        return source.bitspersample > 8
    png16 = source.format == "PNG" and "16" in str(source.tile[0].args)  # type: ignore[attr-defined]
    return png16 or source.mode.startswith(("I", "F"))


def _bytes_a_pixel(picture: Image.Image) -> int:
    bands = len(picture.getbands())
    if picture.format in ("JPEG", "MPO"):
        decoded = {"RGB": 3, "L": 4}.get(picture.mode, 8)
        twice = _file_lacks_end(picture)
        return decoded * (1 + twice) + twice * 3 + 2 * bands * ("progressive" in picture.info)
    if picture.format == "PNG" and picture.mode in _PLAIN_MODES:
        return 2 * bands + 3 if _is_deep(picture) else max(bands, 3) + (bands == 1)
    return _DECODER_BYTES.get(picture.format or "", 12)


def picture_size(path: str | Path) -> tuple[int, int]:
    """The upright (width, height), from the header alone."""
    with _opened(Path(path), MAX_PIXELS) as source:
        width, height = _stored_size(source)
        return (height, width) if _orientation(source) >= 5 else (width, height)


def list_pictures(folder: str | Path, recursive: bool = False) -> list[Path]:
    """The pictures in a folder by their suffix, sorted, without hidden files."""
    files = list_files(Path(folder), recursive)
    return [path for path in files if path.suffix.lower() in PICTURE_SUFFIXES]


def list_files(folder: Path, recursive: bool) -> list[Path]:
    """The visible files, sorted."""
    return sorted(
        path
        for path in folder.glob("**/*" if recursive else "*")
        if not is_hidden(path.relative_to(folder)) and path.is_file()
    )


def is_hidden(place: PurePath) -> bool:
    """Whether a path within a folder is the litter of an operating system or of a program."""
    return any(part.startswith((".", "__MACOSX")) for part in place.parts)


@contextmanager
def _opened(path: Path, max_pixels: int) -> Iterator[Image.Image | tifffile.TiffPage]:
    """The picture with only its header read. Whatever fails inside becomes an InputError."""
    limit = f"the limit is {max_pixels / 1e6:.0f} megapixels"
    try:
        with _header(path) as source:
            width, height = _stored_size(source)
            bands = getattr(source, "samplesperpixel", 1)
            if width * height * max(1, bands / _MAX_BANDS) > max_pixels:
                raise InputError(f"{path.name}: {width}×{height} pixels is too large; {limit}")
            if not width * height:
                raise InputError(f"{path.name}: the picture has no pixels")
            yield source
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise InputError(f"{path.name}: the picture is too large; {limit}") from None
    except UnidentifiedImageError:
        raise InputError(
            f"{path.name}: not a picture (JPEG, PNG, TIFF, HEIC, WebP, AVIF and BMP are read)"
        ) from None
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except Exception as error:  # each decoder has its own exceptions for broken data
        raise InputError(f"{path.name}: the picture is damaged or cut short ({error})") from error


@contextmanager
def _header(path: Path) -> Iterator[Image.Image | tifffile.TiffPage]:
    with path.open("rb") as file:
        magic = file.read(4)
        if not magic:
            raise InputError(f"{path.name}: the file is empty")
        file.seek(0)
        if magic in _TIFF_MAGIC:
            with tifffile.TiffFile(file) as tiff:
                if _holds_plain_samples(tiff.pages.first):
                    yield tiff.pages.first
                    return
        with _identified(file) as picture:
            yield picture


def _identified(file: BinaryIO) -> Image.Image:
    """Not by `Image.open`: once a user imports Ultralytics, its failure installs a package."""
    Image.init()
    file.seek(0)
    start = file.read(16)
    for name in _FORMATS:
        factory, accepts = Image.OPEN[name]
        if accepts and accepts(start) is True:
            file.seek(0)
            with suppress(SyntaxError):  # a plugin's way to say that the file is not its own
                return factory(file, "")
    raise UnidentifiedImageError


def _holds_plain_samples(page: tifffile.TiffPage) -> bool:
    """Bands of numbers, which tifffile reads at any depth; Pillow knows palettes and CMYK."""
    kinds = tifffile.PHOTOMETRIC
    jpeg = page.photometric == kinds.YCBCR and page.compression == tifffile.COMPRESSION.JPEG
    return page.bitspersample >= 8 and (jpeg or page.photometric in (kinds.MINISBLACK, kinds.RGB))


def _stored_size(source: Image.Image | tifffile.TiffPage) -> tuple[int, int]:
    if isinstance(source, tifffile.TiffPage):
        return source.imagewidth, source.imagelength
    return source.size


def _orientation(source: Image.Image | tifffile.TiffPage) -> int:
    if isinstance(source, tifffile.TiffPage):
        tag = source.tags.valueof("Orientation")
    elif source.format == "TIFF":
        tag = None  # Pillow turns these itself
    else:  # the base method, since PNG's own decodes the picture to look for a late tag
        tag = Image.Image.getexif(source).get(ExifTags.Base.Orientation)
    return int(tag) if tag in range(1, 9) else 1


def _upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    if orientation >= 5:
        pixels = pixels.swapaxes(0, 1)
    down = -1 if orientation in (3, 4, 7, 8) else 1
    across = -1 if orientation in (2, 3, 6, 7) else 1
    return np.ascontiguousarray(pixels[::down, ::across])


def _tiff_pixels(page: tifffile.TiffPage) -> np.ndarray:
    samples = page.asarray(buffersize=2**25)
    if page.axes.startswith("S"):
        samples = np.moveaxis(samples, 0, -1)
    nodata = page.nodata if "GDAL_NODATA" in page.tags else None
    return to_rgb8(samples, nodata, *named_bands(page))


def _png_pixels(content: bytes) -> np.ndarray:
    samples = np.atleast_3d(imagecodecs.png_decode(content))
    return to_rgb8(samples, alpha=-1 if samples.shape[2] in (2, 4) else None)


def _jpeg_pixels(content: bytes, mode: str) -> np.ndarray:
    def decoded(content: bytes) -> np.ndarray:
        if mode in _PLAIN_MODES:
            return to_rgb8(imagecodecs.jpeg8_decode(content))
        return _pixels(Image.open(io.BytesIO(content), formats=["JPEG"]))

    if not _lacks_end(content):
        return decoded(content)
    # Decoders make up what is missing. If only the end marker is, what follows changes no pixel.
    content = content.rstrip(b"\xff")
    one, other = (decoded(content + filler * 64 + _JPEG_END) for filler in (b"\x00", b"\xaa"))
    if not np.array_equal(one, other):
        raise EOFError("the file ends before the picture does")
    return one


def _pixels(picture: Image.Image) -> np.ndarray:
    if picture.mode.startswith(("I", "F")):
        return to_rgb8(np.asarray(picture))
    picture.load()
    picture.info.pop("transparency", None)
    width, height = picture.size
    rgb = np.empty((height, width, 3), np.uint8)
    for rows in strips(width, height):
        rgb[rows] = np.asarray(picture.crop((0, rows.start, width, rows.stop)).convert("RGB"))
    return rgb
