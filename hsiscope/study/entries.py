"""What a study lists. Paths here are absolute; in the study's files they are relative."""

import unicodedata
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from hsiscope.core.errors import InputError
from hsiscope.spectra.quality import Quality

MAX_ID_CHARACTERS = 64


def id_key(text: str) -> str:
    """Equal for ids that differ only in letter case, spacing or how an accent was typed."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


@dataclass(frozen=True)
class Subject:
    """Whose tissue a scan shows. Ids are free text, and never become file names."""

    patient: str
    specimen: str
    face: str = "1"

    def __post_init__(self) -> None:
        for name in ("patient", "specimen", "face"):
            text = " ".join(getattr(self, name).split())
            if not 0 < len(text) <= MAX_ID_CHARACTERS or not text.isprintable():
                raise InputError(
                    f"Give a {name} id of 1 to {MAX_ID_CHARACTERS} printable characters."
                )
            object.__setattr__(self, name, text)

    @property
    def specimen_key(self) -> tuple[str, str]:
        """Equal for every face of one specimen."""
        return id_key(self.patient), id_key(self.specimen)

    def describe(self) -> str:
        face = [] if self.face == "1" else [f"face {self.face}"]
        return " · ".join([self.patient, self.specimen, *face])


@dataclass(frozen=True)
class ReferenceEntry:
    """A dark and white pair that passed its checks."""

    id: str
    dark: Path
    white: Path
    taken_at: datetime
    conditions: dict[str, str]


@dataclass(frozen=True)
class ScanEntry:
    """A sweep or an import. `bands` is None while it is under way, or if its program died."""

    id: str
    path: Path
    subject: Subject
    taken_at: datetime
    operator: str
    references_id: str | None
    planned_bands: int
    bands: int | None
    quality: Quality | None
    #: The latest revision of the labels unless it is blank, and the latest prediction's labels.
    labels: Path | None
    prediction: Path | None
    #: The name of the file that it was imported from. None for a sweep.
    source: str | None = None
    is_trashed: bool = False

    @property
    def complete(self) -> bool:
        return self.bands == self.planned_bands


@dataclass(frozen=True)
class LabelRevision:
    """One saved state of a scan's labels. `source` says where they came from.

    A correction of the prediction is mostly the model's work, so it only joins the history. It
    becomes the scan's labels if it is restored.
    """

    path: Path
    source: str
    saved_at: datetime
    operator: str
    is_correction: bool


@dataclass(frozen=True)
class Note:
    """One revision of something recorded about a scan, such as its orientation."""

    value: dict[str, Any]
    saved_at: datetime
    operator: str
