"""Which bands of a TIFF are red, green, blue and transparency, as the file itself says."""

import re

import tifffile

_ITEM = re.compile(r"<Item\s([^<>]*)>([^<]*)</Item>")
_ALPHA = (tifffile.EXTRASAMPLE.ASSOCALPHA, tifffile.EXTRASAMPLE.UNASSALPHA)
_NAMES = {"r": "red", "g": "green", "b": "blue"} | {n: n for n in ("red", "green", "blue", "alpha")}
_OTHER_LIGHT = {"edge", "infra", "near", "nir", "coastal"}


def named_bands(page: tifffile.TiffPage) -> tuple[list[int] | None, int | None]:
    """The bands to show as RGB, and the alpha band. None where the file does not say."""
    # A description is someone's word; GDAL may have guessed the colour interpretation.
    described, interpreted = (_bands(page, item) for item in ("DESCRIPTION", "COLORINTERP"))
    first_extra = page.samplesperpixel - len(page.extrasamples)
    extras = (band for band, kind in enumerate(page.extrasamples, first_extra) if kind in _ALPHA)
    alpha = (interpreted | described).get("alpha", next(extras, None))
    for bands in (described, interpreted):
        if "red" in bands and "green" in bands:  # many multispectral cameras have no blue
            return [bands["red"], bands["green"], bands.get("blue", bands["green"])], alpha
    return None, alpha


def _bands(page: tifffile.TiffPage, item: str) -> dict[str, int]:
    bands: dict[str, int] = {}
    for attributes, text in _ITEM.findall(str(page.tags.valueof("GDAL_METADATA", ""))):
        sample = re.search(r'sample="(\d{1,5})"', attributes)
        words = set(re.findall("[a-z]+", text.lower()))
        if f'name="{item}"' not in attributes or not sample or words & _OTHER_LIGHT:
            continue
        # A lone letter is a colour only by itself: "B4" is a band's number.
        names = {_NAMES[w] for w in words & _NAMES.keys() if len(w) > 1 or len(text.strip()) == 1}
        if len(names) == 1 and int(sample[1]) < page.samplesperpixel:
            bands.setdefault(names.pop(), int(sample[1]))
    return bands
