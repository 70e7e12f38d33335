"""A stained slide, read at a low resolution."""

import hashlib
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import Image

from hsiscope.core.errors import InputError
from hsiscope.formats.files import reading
from hsiscope.formats.orientation_tag import require_unturned, turn_of_picture, turn_of_tiff
from hsiscope.spectra.picture import Picture

TIFF_SUFFIXES = (".svs", ".tif", ".tiff", ".ndpi", ".scn", ".bif", ".qptiff")
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp")

_WORKING_SIDE_PX = 2048
_MOST_PIXELS = 80_000_000


@dataclass(frozen=True, eq=False)
class Slide:
    picture: Picture
    #: The width and height in the pixels that its outlines and landmarks are given in.
    full_size_px: tuple[float, float]

    @property
    def downsample(self) -> tuple[float, float]:
        """Full-resolution pixels to one of the picture's, in x and in y."""
        (width, height), (rows, cols, _) = self.full_size_px, self.picture.shape
        return width / cols, height / rows

    @property
    def fingerprint(self) -> str:
        """Tells slides apart without their file names, which often identify a patient."""
        digest = hashlib.sha256(self.picture.tobytes() + repr(self.full_size_px).encode())
        return digest.hexdigest()[:16]

    def enlarged(self, factor: float) -> Slide:
        """For a file that is this many times smaller than the slide that was outlined."""
        if not 0 < factor < math.inf:
            raise InputError(f"The downsample must be a positive number, not {factor:g}.")
        width, height = self.full_size_px
        return Slide(self.picture, (float(width * factor), float(height * factor)))


def read_slide(path: Path) -> Slide:
    """Of a pyramid only one small level is read. Label and overview images never are."""
    with reading(path, "a picture of a slide"):
        if path.suffix.lower() in TIFF_SUFFIXES:
            image, (width, height) = _read_level(path)
        elif path.suffix.lower() in PICTURE_SUFFIXES:
            image, (width, height) = _read_picture(path)
        else:
            raise InputError(
                "It is not a slide that hsiscope reads. Give an SVS or another pyramidal TIFF, "
                "or export the slide as a PNG or JPEG."
            )
        image.thumbnail((_WORKING_SIDE_PX, _WORKING_SIDE_PX), Image.Resampling.BOX)
        glass = Image.new("RGBA", image.size, "white")
        picture = np.asarray(Image.alpha_composite(glass, image.convert("RGBA")).convert("RGB"))
        return Slide(picture, (float(width), float(height)))


def _read_level(path: Path) -> tuple[Image.Image, tuple[int, int]]:
    def size(series: tifffile.TiffPageSeries) -> tuple[int, int]:
        return series.keyframe.imagewidth, series.keyframe.imagelength

    with tifffile.TiffFile(path) as tiff:
        require_unturned(turn_of_tiff(tiff), "its outlines")
        levels = max(tiff.series, key=lambda each: math.prod(size(each))).levels
        fitting = [each for each in levels if math.prod(size(each)) <= _MOST_PIXELS] or levels[-1:]
        sharp = [each for each in fitting if max(size(each)) >= _WORKING_SIDE_PX]
        level = sharp[-1] if sharp else fitting[0]
        _require_small(*size(level))
        channels = level.size // math.prod(size(level))
        if channels not in (1, 3, 4) or level.dtype.kind != "u" or level.ndim > 3:
            raise InputError("It is not a colour or grey picture. Export the slide as 8-bit RGB.")
        array = level.asarray()
        if level.keyframe.photometric == tifffile.PHOTOMETRIC.PALETTE:
            array = np.asarray(level.keyframe.colormap).T[array]
        elif array.ndim == 3 and level.axes.endswith("YX"):
            array = np.moveaxis(array, 0, -1)
        return _eight_bit(array), size(levels[0])


def _read_picture(path: Path) -> tuple[Image.Image, tuple[int, int]]:
    with Image.open(path, formats=["PNG", "JPEG", "BMP"]) as image:
        _require_small(*image.size)
        require_unturned(turn_of_picture(image), "its outlines")
        is_deep = image.mode.startswith("I")
        return _eight_bit(np.asarray(image)) if is_deep else image.convert("RGBA"), image.size


def _eight_bit(array: NDArray[np.unsignedinteger]) -> Image.Image:
    spare_bits = max(int(array.max()).bit_length() - 8, 0)
    return Image.fromarray((array >> spare_bits).astype(np.uint8, copy=False))


def _require_small(width: int, height: int) -> None:
    if width * height > _MOST_PIXELS:
        raise InputError(
            f"Its smallest level is {width} x {height} pixels, and the limit is "
            f"{_MOST_PIXELS // 10**6} million. Save it as a pyramid, or export it smaller.",
            "Then give the factor with --downsample.",
        )
