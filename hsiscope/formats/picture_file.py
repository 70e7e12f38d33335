"""A picture as PNG, above a strip that says what it shows."""

import math
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hsiscope.core.labels import Colour

_LEAST_WIDTH_PX = 640
_MOST_ENLARGED_PX = 2048
_STRIP, _TEXT = (13, 15, 18), (230, 233, 238)


def write_picture(
    path: Path,
    picture: NDArray[np.uint8],
    captions: Sequence[str],
    legend: Sequence[tuple[str, Colour]],
    pixel_size_um: float | None,
) -> None:
    """A small picture is enlarged by a whole factor. With a pixel size it gets a scale bar."""
    from PIL import Image, ImageDraw, ImageFont, PngImagePlugin

    rows, cols = picture.shape[:2]
    zoom = max(min(math.ceil(_LEAST_WIDTH_PX / cols), _MOST_ENLARGED_PX // rows), 1)
    width, top = max(cols * zoom, _LEAST_WIDTH_PX), rows * zoom
    line_px = max(width // 44, 22)
    font, gap_px = ImageFont.load_default(line_px * 0.62), line_px // 2
    # Each item is a text, after a patch of some colour, width and height.
    items = [(name, colour, gap_px, gap_px) for name, colour in legend]
    if pixel_size_um:
        bar_mm = 10.0 ** math.floor(math.log10(cols * pixel_size_um / 3000))
        bar_px = round(1000 * bar_mm / pixel_size_um * zoom)
        items.insert(0, (f"{bar_mm:g} mm", _TEXT, bar_px, line_px // 6))
    items += [(text, _TEXT, 0, 0) for text in captions]

    places, left, line = [], gap_px, 0
    for text, _, patch_px, _ in items:
        length = patch_px + gap_px + round(font.getlength(text))
        if left > gap_px and left + length > width:
            left, line = gap_px, line + 1
        places.append((left, top + gap_px // 2 + line * line_px + gap_px))
        left += length + gap_px * (1 + bool(patch_px))
    image = Image.new("RGB", (width, top + (line + 1) * line_px + gap_px), _STRIP)
    image.paste(Image.fromarray(picture).resize((cols * zoom, top), Image.Resampling.NEAREST))
    draw = ImageDraw.Draw(image)
    for (text, colour, patch_px, height_px), (x, y) in zip(items, places, strict=True):
        if patch_px:
            draw.rectangle((x, y - height_px // 2, x + patch_px - 1, y + height_px // 2), colour)
        draw.text((x + patch_px + gap_px // 2 * bool(patch_px), y), text, _TEXT, font, "lm")
    description = PngImagePlugin.PngInfo()
    description.add_text("Description", "\n".join(captions))
    # A noisy picture has no long matches to find: runs alone are six times faster, and no larger.
    image.save(path, "PNG", pnginfo=description, compress_type=zlib.Z_RLE)
