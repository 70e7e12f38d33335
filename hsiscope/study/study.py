"""A study: a folder of scans, with their references, labels and results."""

import json
import os
import secrets
import sqlite3
import tempfile
from collections.abc import Iterable
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

from hsiscope.core.errors import StudyError
from hsiscope.core.labels import LabelImage
from hsiscope.core.prediction import Prediction
from hsiscope.formats.files import reading, require_version, write_text, writing
from hsiscope.formats.label_image import write_label_tiff
from hsiscope.formats.prediction_files import LABELS_SUFFIX, write_prediction
from hsiscope.spectra.quality import Quality
from hsiscope.study.catalog import Catalog
from hsiscope.study.entries import LabelRevision, Note, ReferenceEntry, ScanEntry, Subject
from hsiscope.study.records import RecordFolder

FORMAT_VERSION = 1

_MARKER = "study.json"
_OWN_FOLDERS = ("records", "references", "scans", "labels", "results")


class Study:
    """Files are written first and recorded second, so a record never names a missing file."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        marker = self.folder / _MARKER
        if not marker.is_file():
            raise StudyError(f"{folder} is not an hsiscope study: it has no {_MARKER}.")
        with reading(marker, "a study's marker file"):
            require_version(json.loads(marker.read_bytes())["version"], FORMAT_VERSION)
        self.is_read_only = not os.access(self.folder, os.W_OK)
        self._scratch = tempfile.TemporaryDirectory() if self.is_read_only else None
        catalog_folder = Path(self._scratch.name) if self._scratch else self.folder
        self._catalog = Catalog(
            catalog_folder / "study.sqlite", RecordFolder(self.folder / "records")
        )

    @classmethod
    def open_or_create(cls, folder: Path) -> Self:
        if not is_study(folder):
            marker = json.dumps({"format": "hsiscope study", "version": FORMAT_VERSION})
            write_text(folder / _MARKER, marker + "\n", overwrite=True)
        return cls(folder)

    @classmethod
    def holding(cls, path: Path) -> Self | None:
        """The study that `path` is one of the own files of, if any."""
        folder = _folder_holding(path)
        return cls(folder) if folder else None

    @property
    def simulated(self) -> bool | None:
        """None until the study holds something."""
        rows = self._catalog.query(
            "SELECT simulated FROM reference_pairs UNION ALL SELECT simulated FROM scans LIMIT 1"
        )
        return bool(rows[0][0]) if rows else None

    def require_takes(self, simulated: bool) -> None:
        """Refuse to write to a read-only study, or to mix simulated scans with real ones."""
        if self.is_read_only:
            raise StudyError(f"The study {self.folder} is read-only.")
        if self.simulated not in (None, simulated):
            held, offered = ("real", "simulated") if simulated else ("simulated", "real")
            raise StudyError(
                f"The study {self.folder} holds {held} scans, so it cannot take {offered} ones. "
                "Use another study."
            )

    def references(self) -> list[ReferenceEntry]:
        """Newest first."""
        return [
            ReferenceEntry(
                row["id"],
                self.folder / row["dark"],
                self.folder / row["white"],
                datetime.fromisoformat(row["at"]),
                json.loads(row["conditions"]),
            )
            for row in self._catalog.query("SELECT * FROM reference_pairs ORDER BY number DESC")
        ]

    def scans(self) -> list[ScanEntry]:
        """Oldest first, leaving out sweeps that stopped before their first band."""
        rows = self._catalog.query("SELECT * FROM scans WHERE bands IS NOT 0 ORDER BY number")
        return [self._scan_entry(row) for row in rows]

    def scan(self, scan_id: str) -> ScanEntry:
        for row in self._catalog.query("SELECT * FROM scans WHERE id = ?", scan_id):
            return self._scan_entry(row)
        raise StudyError(f"The study {self.folder} has no scan {scan_id}.")

    def scan_at(self, path: Path) -> ScanEntry | None:
        rows = self._catalog.query("SELECT * FROM scans WHERE file = ?", self._relative(path))
        return self._scan_entry(rows[0]) if rows else None

    def label_revisions(self, scan_id: str) -> list[LabelRevision]:
        """Oldest first."""
        sql = "SELECT * FROM label_revisions WHERE scan = ? ORDER BY number"
        return [
            LabelRevision(
                self.folder / row["file"],
                row["source"],
                datetime.fromisoformat(row["at"]),
                row["operator"],
            )
            for row in self._catalog.query(sql, scan_id)
        ]

    def notes(self, scan_id: str, topic: str) -> list[Note]:
        """Every revision on one topic, oldest first."""
        sql = "SELECT * FROM notes WHERE scan = ? AND topic = ? ORDER BY number"
        return [
            Note(json.loads(row["value"]), datetime.fromisoformat(row["at"]), row["operator"])
            for row in self._catalog.query(sql, scan_id, topic)
        ]

    def new_reference_paths(self) -> tuple[str, Path, Path]:
        """An id, and where its dark and white go."""
        new_id = _new_id()
        folder = self.folder / "references"
        return new_id, folder / f"{new_id}.dark.ome.tif", folder / f"{new_id}.white.ome.tif"

    def new_scan_path(self) -> tuple[str, Path]:
        new_id = _new_id()
        return new_id, self.folder / "scans" / f"{new_id}.ome.tif"

    def add_references(
        self, new_id: str, dark: Path, white: Path, conditions: dict[str, str], simulated: bool
    ) -> ReferenceEntry:
        files = {"dark": self._relative(dark), "white": self._relative(white)}
        self._add("references_taken", simulated, id=new_id, conditions=conditions, **files)
        return next(each for each in self.references() if each.id == new_id)

    def start_scan(
        self,
        new_id: str,
        path: Path,
        subject: Subject,
        references_id: str | None,
        planned_bands: int,
        simulated: bool,
    ) -> ScanEntry:
        self._add(
            "scan_started",
            simulated,
            id=new_id,
            file=self._relative(path),
            references_id=references_id,
            planned_bands=planned_bands,
            **asdict(self._as_spelt_before(subject)),
        )
        return self.scan(new_id)

    def end_scan(self, scan_id: str, bands: int) -> None:
        self._catalog.append("scan_ended", {"scan": scan_id, "bands": bands})

    def add_quality(self, scan_id: str, quality: Quality) -> None:
        self._catalog.append("scan_judged", {"scan": scan_id, "quality": quality.to_json()})

    def add_labels(self, scan_id: str, labels: LabelImage, source: str) -> None:
        """Save a new revision of a scan's labels. Earlier ones stay."""
        path = self._new_layer_path("labels", scan_id)
        with writing(path) as (draft,):
            write_label_tiff(draft, labels, {"source": source, "simulated": self.simulated})
        details = {"scan": scan_id, "file": self._relative(path), "source": source}
        self._catalog.append("labels_saved", details)

    def add_prediction(self, scan_id: str, prediction: Prediction) -> None:
        """Save a result. Results are kept apart from labels, and never replace them."""
        path = self._new_layer_path("results", scan_id)
        write_prediction(path, prediction)
        details = {"scan": scan_id, "file": self._relative(path), "model_id": prediction.model_id}
        self._catalog.append("prediction_saved", details)

    def add_note(self, scan_id: str, topic: str, value: dict[str, Any]) -> None:
        """Save a new revision on a topic. `value` is JSON, and carries its own format version."""
        self.require_takes(bool(self.simulated))
        details = {"scan": self.scan(scan_id).id, "topic": topic, "value": value}
        self._catalog.append("note_saved", details)

    def _add(self, kind: str, simulated: bool, **details: Any) -> None:
        self._catalog.append(
            kind, {"simulated": simulated, **details}, lambda: self.require_takes(simulated)
        )

    def _as_spelt_before(self, subject: Subject) -> Subject:
        """`p01` typed for `P01` would put one patient on both sides of a validation split."""
        known = (row[0] for row in self._catalog.query("SELECT patient FROM patients"))
        same = (each for each in known if each.casefold() == subject.patient.casefold())
        return Subject(next(same, subject.patient), subject.specimen, subject.face)

    def _new_layer_path(self, folder: str, scan_id: str) -> Path:
        self.require_takes(bool(self.simulated))
        return self.folder / folder / self.scan(scan_id).id / f"{_new_id()}{LABELS_SUFFIX}"

    def _relative(self, path: Path) -> str:
        return path.resolve().relative_to(self.folder).as_posix()

    def _scan_entry(self, row: sqlite3.Row) -> ScanEntry:
        return ScanEntry(
            id=row["id"],
            path=self.folder / row["file"],
            subject=Subject(row["patient"], row["specimen"], row["face"]),
            taken_at=datetime.fromisoformat(row["at"]),
            operator=row["operator"],
            references_id=row["references_id"],
            planned_bands=row["planned_bands"],
            bands=row["bands"],
            quality=row["quality"] and Quality.from_json(json.loads(row["quality"])),
            labels=row["labels"] and self.folder / row["labels"],
            prediction=row["prediction"] and self.folder / row["prediction"],
        )


def is_study(folder: Path) -> bool:
    return (folder / _MARKER).is_file()


def require_outside_studies(paths: Iterable[Path]) -> None:
    """A study's own files never change, even with `--overwrite`."""
    for path in paths:
        if folder := _folder_holding(path):
            raise StudyError(
                f"{path} is among the study {folder.name}'s own files. Save elsewhere."
            )


def _folder_holding(path: Path) -> Path | None:
    for inner in path.resolve().parents:
        if inner.name in _OWN_FOLDERS and is_study(inner.parent):
            return inner.parent
    return None


def _new_id() -> str:
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"
