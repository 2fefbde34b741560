"""Pictures for a first visit: a drawn street, and four photos that are fetched once."""

import hashlib
import os
from contextlib import suppress
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from uavdemo.data.pictures import list_pictures
from uavdemo.errors import InputError
from uavdemo.files import cache_folder, digest, replacing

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
MAX_FROM_FOLDER = 40
_MAX_PHOTO_BYTES = 20_000_000


@dataclass(frozen=True)
class Example:
    picture: Path
    labels: Path | None = None
    credit: str | None = None


_DRAWN = Path(__file__).parent / "street"
STREET = Example(_DRAWN / "drawn-street.jpg", _DRAWN / "drawn-street.txt")


def examples(folder: Path | None = None) -> list[Example]:
    """The drawn street, then the folder's first pictures or else the photos fetched so far."""
    if folder:
        pictures = list_pictures(folder, recursive=True)[:MAX_FROM_FOLDER]
        if not pictures:
            raise InputError(f"{folder}: the folder holds no pictures")
        return [STREET, *map(Example, pictures)]
    photos = (cache_folder("examples") / name for name in PHOTO_HASHES)
    return [STREET, *(Example(photo, credit=PHOTOS_CREDIT) for photo in photos if _is_whole(photo))]


def fetch_photos() -> None:
    """Download the photos that are not cached. A failure only means fewer examples.

    UAVDEMO_EXAMPLES_URL names a mirror; set to nothing, it turns the download off.
    """
    address = os.environ.get("UAVDEMO_EXAMPLES_URL", PHOTOS_URL).rstrip("/")
    for name, expected in PHOTO_HASHES.items() if address else ():
        path = cache_folder("examples") / name
        if _is_whole(path):
            continue
        with suppress(OSError, HTTPException), urlopen(f"{address}/{name}", timeout=10) as answer:
            content = answer.read(_MAX_PHOTO_BYTES)
            if hashlib.sha256(content).hexdigest() == expected:
                with replacing(path) as draft:
                    draft.write_bytes(content)


def _is_whole(photo: Path) -> bool:
    with suppress(OSError):
        return digest(photo) == PHOTO_HASHES[photo.name]
    return False
