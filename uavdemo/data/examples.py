"""Pictures for a first visit: a drawn street, and six photos that are fetched once."""

import hashlib
import io
import os
from contextlib import suppress
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from PIL import Image

from uavdemo.data.pictures import list_pictures
from uavdemo.errors import InputError
from uavdemo.files import cache_folder, replacing

PHOTOS_URL = (
    "https://raw.githubusercontent.com/jekhor/aerial-cars-dataset/"
    "d2ed927fe2b06e4794e90d6320152b940808ddd9"
)
PHOTOS_CREDIT = "Photos © Yauhen Kharuzhy and the Minsk OSM community, CC BY-SA"
PHOTO_HASHES = {
    "DJI-00760-00003.jpg": "81aa75196fe854d13efbc615be0115ec7891dec77cd0dddc2c4a78240b4a421e",
    "DJI_0005-0018.jpg": "8403c24e9b0f0b3b28b4366dc6f0a33ce8d98d14ece3b211933afc3947c7d6b0",
    "DJI_0013-0023.jpg": "eb818b1c88b361c99f8d89533d45ad2717094b2fc332d47b65eab650c7765773",
    "DJI_0762-00001.jpg": "3407d04da83b6f7bd72caa16ad0eae76844ee6e43f5373db2219da6442805d4f",
}
THERMAL_URL = (
    "https://raw.githubusercontent.com/suojiashun/HIT-UAV-Infrared-Thermal-Dataset/"
    "f8100db7ce3ab602005dd9f32854bb57d4de9b87/normal_xml"
)
THERMAL_CREDIT = "Thermal pictures and labels: HIT-UAV, Suo et al. (2023), CC BY 4.0"
THERMAL_NAMES = ("1_70_70_0_07716", "1_100_30_0_05095")  # of its val split, which no model saw
THERMAL_SIZE = (640, 512)
MAX_FROM_FOLDER = 40
_MAX_FILE_BYTES = 20_000_000


@dataclass(frozen=True)
class Example:
    picture: Path
    labels: Path | None = None
    credit: str | None = None
    thermal: bool | None = False  # None for a user's own, which may be either


_DRAWN = Path(__file__).parent / "street"
STREET = Example(_DRAWN / "drawn-street.jpg", _DRAWN / "drawn-street.txt")


def examples(folder: Path | None = None) -> list[Example]:
    """The drawn street, then the folder's first pictures or else those fetched so far."""
    if folder:
        pictures = list_pictures(folder, recursive=True)[:MAX_FROM_FOLDER]
        if not pictures:
            raise InputError(f"{folder}: the folder holds no pictures")
        return [STREET, *(Example(picture, thermal=None) for picture in pictures)]
    cache = cache_folder("examples")
    listed = [
        *(
            Example(cache / f"{name}.jpg", cache / f"{name}.xml", THERMAL_CREDIT, True)
            for name in THERMAL_NAMES
        ),
        *(Example(cache / name, credit=PHOTOS_CREDIT) for name in PHOTO_HASHES),
    ]
    return [
        STREET,
        *(e for e in listed if all(map(_is_cached, filter(None, (e.picture, e.labels))))),
    ]


def fetch_photos() -> None:
    """Download the files that are not cached. A failure only means fewer examples.

    UAVDEMO_EXAMPLES_URL names a mirror, one folder of them all; set to nothing, it turns this off.
    """
    mirror = os.environ.get("UAVDEMO_EXAMPLES_URL")
    for name, source in _sources().items() if mirror != "" else ():
        path, address = cache_folder("examples") / name, f"{(mirror or source).rstrip('/')}/{name}"
        if _is_cached(path):
            continue
        with suppress(OSError, HTTPException), urlopen(address, timeout=10) as answer:
            content = answer.read(_MAX_FILE_BYTES)
            if _is_whole(name, content):
                with replacing(path) as draft:
                    draft.write_bytes(content)


def _sources() -> dict[str, str]:
    """Each file's name, with the address of its folder."""
    folders = {".jpg": f"{THERMAL_URL}/JPEGImages", ".xml": f"{THERMAL_URL}/Annotations"}
    thermal = {name + end: folder for name in THERMAL_NAMES for end, folder in folders.items()}
    return thermal | dict.fromkeys(PHOTO_HASHES, PHOTOS_URL)


def _is_cached(path: Path) -> bool:
    with suppress(OSError):
        return _is_whole(path.name, path.read_bytes())
    return False


def _is_whole(name: str, content: bytes) -> bool:
    """The thermal files have no known hash. Their address names a commit, which cannot change."""
    if name in PHOTO_HASHES:
        return hashlib.sha256(content).hexdigest() == PHOTO_HASHES[name]
    if name.endswith(".xml"):
        return Path(name).stem.encode() in content and content.rstrip().endswith(b"</annotation>")
    with suppress(OSError), Image.open(io.BytesIO(content), formats=["JPEG"]) as picture:
        return picture.size == THERMAL_SIZE and bool(picture.load())
    return False
