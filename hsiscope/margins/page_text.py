"""Setting text in any script on a report's page."""

import logging
from bisect import bisect_left
from functools import cache

from matplotlib import font_manager
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

_FONT = "DejaVu Sans"

# It warns whenever a font for another script has no bold.
logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)


class Typesetter:
    """Gathers the font families that the text it is given needs."""

    def __init__(self) -> None:
        self._families = [_FONT]

    def printable(self, text: str) -> str:
        """A character that no installed font has is spelt by its number, so ids stay distinct."""
        spelt = {}
        for character in set(text):
            if ord(character) > 127 or not character.isprintable():
                family = _font_for(character) if character.isprintable() else None
                if family is None:
                    spelt[ord(character)] = f"[U+{ord(character):04X}]"
                elif family not in self._families:
                    self._families.append(family)
        return text.translate(spelt)

    def font(self, size: float, bold: bool = False) -> FontProperties:
        return FontProperties(family=self._families, size=size, weight="bold" if bold else "normal")

    def width(self, printable: str, size: float, bold: bool = False) -> float:
        font = self.font(size, bold)
        return float(text_to_path.get_text_width_height_descent(printable, font, False)[0])

    def wrapped(self, text: str, width: float, size: float, bold: bool = False) -> list[str]:
        text = self.printable(text)
        lines: list[str] = []

        def too_wide(count: int) -> bool:
            return self.width(text[:count], size, bold) > width

        while text:
            if not too_wide(len(text)):
                return [*lines, text]
            fits = bisect_left(range(1, len(text) + 1), True, key=too_wide)
            space = text.rfind(" ", 0, fits + 1)
            end = space if space > 0 else max(fits, 1)
            lines.append(text[:end])
            text = text[end:].lstrip()
        return lines


@cache
def _characters_in(path: str) -> frozenset[int]:
    return frozenset(font_manager.get_font(path).get_charmap())


def _font_for(character: str) -> str | None:
    """The family of an installed upright font that has the character."""
    upright = [each for each in font_manager.fontManager.ttflist if each.style == "normal"]
    upright.sort(
        key=lambda each: (
            each.name != _FONT,
            not each.fname.endswith(".ttf"),
            "Sans" not in each.name,
        )
    )
    for family in dict.fromkeys(each.name for each in upright if "Last Resort" not in each.name):
        if ord(character) in _characters_in(font_manager.findfont(FontProperties(family=[family]))):
            return family
    return None
