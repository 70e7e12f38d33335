"""The EXIF or TIFF tag that asks a viewer to turn or mirror the pixels that a file stores.

Some programs obey it and some do not, so nothing says which way round a person saw such an image
when they drew on it.
"""

from pathlib import Path
from typing import TYPE_CHECKING

from hsiscope.core.errors import InputError

if TYPE_CHECKING:
    from PIL.Image import Image
    from tifffile import TiffFile

_ORIENTATION = 274
_TURNS = {
    2: "mirrored left to right",
    3: "turned by 180°",
    4: "mirrored top to bottom",
    5: "mirrored and turned by 90°",
    6: "turned by 90°",
    7: "mirrored and turned by 90°",
    8: "turned by 90°",
}


def turn_of_tiff(tiff: TiffFile) -> str | None:
    return _TURNS.get(tiff.pages.first.tags.valueof(_ORIENTATION))


def turn_of_picture(image: Image) -> str | None:
    return _TURNS.get(image.getexif().get(_ORIENTATION, 1))


def turn_of_png(path: Path) -> str | None:
    from PIL import Image

    with Image.open(path, formats=["PNG"]) as image:
        return turn_of_picture(image)


def require_unturned(turn: str | None, partner: str) -> None:
    """For an image whose pixels must line up with those of its `partner`."""
    if turn:
        raise InputError(
            f"Its orientation tag asks for it to be shown {turn}. Only some programs obey that, so "
            f"it may not line up with {partner}. Save it without the tag: `magick IN -auto-orient "
            "OUT` turns the pixels, and `exiftool -Orientation= IN` leaves them as stored."
        )


def turn_remarks(turn: str | None) -> tuple[str, ...]:
    """For a cube, which is always read as the camera stored it."""
    remark = f"It is read as stored, although its orientation tag asks for it to be shown {turn}."
    return (remark,) if turn else ()
