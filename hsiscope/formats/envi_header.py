"""The text header of an ENVI file."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from hsiscope.core.errors import InputError
from hsiscope.formats.files import read_text

_FIELD = re.compile(r"^([^=\n]+)=(\s*+\{[^}]*\}?|.*)", re.MULTILINE)
_CLASS_KEY = re.compile(r"classid\(([0-9]{1,3})\)")


class EnviHeader:
    """Fields are found whatever the case and spacing of their keys. An empty one is absent."""

    def __init__(self, text: str) -> None:
        if not text.lstrip().upper().startswith("ENVI"):
            is_esri = "NROWS" in text.upper()
            raise InputError(
                "It is an ESRI header, which hsiscope does not read. Save the cube as ENVI."
                if is_esri
                else "It is not an ENVI header, whose first line is ENVI."
            )
        uncommented = "\n".join(line for line in text.split("\n") if line.lstrip()[:1] != ";")
        self._fields: dict[str, str] = {}
        for key, value in _FIELD.findall(uncommented):
            if value.lstrip().startswith("{") and not value.endswith("}"):
                raise InputError(f"It is truncated: the list '{key.strip()[:40]}' never ends.")
            self._fields[_plain(key)] = value.strip().strip("{}").strip()

    @classmethod
    def read(cls, path: Path) -> EnviHeader:
        return cls(read_text(path))

    def text(self, key: str) -> str:
        return self._fields.get(_plain(key), "")

    def class_names(self) -> dict[int, str]:
        """By code: ENVI's own list, or HELICoiD's lines such as `Class ID (2) = Tumor Tissue`."""
        keys = ((_CLASS_KEY.fullmatch(key), name) for key, name in self._fields.items())
        return dict(enumerate(self.items("class names"))) or {int(k[1]): n for k, n in keys if k}

    def items(self, key: str) -> list[str]:
        return [item.strip() for item in self.text(key).split(",")] if self.text(key) else []

    def numbers(self, key: str) -> list[float]:
        try:
            return [float(item) for item in self.text(key).replace(",", " ").split()]
        except ValueError as error:
            raise InputError(f"'{key}' should hold numbers ({str(error)[:80]}).") from error

    def number(self, key: str) -> float | None:
        numbers = self.numbers(key)
        if len(numbers) > 1:
            raise InputError(f"'{key}' should be one number, not {self.text(key)[:40]!r}.")
        return numbers[0] if numbers else None

    def whole_number(self, key: str, default: int | None = None) -> int:
        value = self.number(key)
        if value is None and default is not None:
            return default
        if value is None:
            raise InputError(f"The header has no '{key}'. It may be truncated.")
        if value < 0 or not value.is_integer():
            raise InputError(f"'{key}' should be a whole number, not {value:g}.")
        return int(value)


def header_text(fields: Mapping[str, object]) -> str:
    """Write a header, leaving out fields that are None. Sequences go in braces."""
    lines = ["ENVI"]
    for key, value in fields.items():
        if isinstance(value, Sequence) and not isinstance(value, str):
            # ENVI has no escapes, so a name must not hold what ends an item, a list or a line.
            value = "{" + ", ".join(re.sub(r"[,{};=\s]+", " ", str(item)) for item in value) + "}"
        if value is not None:
            lines.append(f"{key} = {value}")
    return "\n".join(lines) + "\n"


def _plain(key: str) -> str:
    return "".join(key.lower().split())
