"""Finding a picture by a name that was written down elsewhere, with or without its folders."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from itertools import count
from pathlib import Path, PureWindowsPath

_DEPTH = 6


def folded(name: str) -> str:
    """A file's name in any case, and with accents stored either way, as macOS and others differ."""
    return unicodedata.normalize("NFC", name).casefold()


class Endings:
    """Pictures by the ends of their paths, in any case, with or without the suffix."""

    def __init__(self, pictures: Iterable[Path]) -> None:
        self._pictures: dict[tuple[str, ...], list[Path]] = defaultdict(list)
        for picture in pictures:
            *folders, name = (folded(part) for part in picture.parts[-_DEPTH:])
            for last in {name, folded(picture.stem)}:
                for start in range(len(folders) + 1):
                    self._pictures[(*folders[start:], last)].append(picture)

    def find(self, name: str) -> tuple[list[Path], int]:
        """The pictures that share the longest ending with `name`, and how many parts that has."""
        parts = PureWindowsPath(folded(name)).parts[-_DEPTH:]  # splits at either kind of slash
        endings = (parts[start:] for start in range(len(parts)))
        longest = next((ending for ending in endings if ending in self._pictures), ())
        return self._pictures.get(longest, []), len(longest)


def short_names(pictures: list[Path]) -> list[str]:
    """The pictures' file names, with as many folders as it takes to tell them all apart."""
    for depth in count(1):
        names = ["/".join(picture.parts[-depth:]) for picture in pictures]
        if len(set(names)) == len(set(pictures)):
            break
    return names
