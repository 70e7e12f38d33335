"""A study: a folder of scans, with their references, labels and results."""

import json
import secrets
import sqlite3
from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Any, Self

from hsiscope.core.errors import StudyError
from hsiscope.core.labels import LabelImage
from hsiscope.core.prediction import Prediction
from hsiscope.formats.files import writing
from hsiscope.formats.label_image import LABELS_SUFFIX, write_label_tiff
from hsiscope.formats.prediction_files import prediction_paths, write_prediction
from hsiscope.spectra.quality import Quality
from hsiscope.study.catalog import Query
from hsiscope.study.entries import LabelRevision, Note, ReferenceEntry, ScanEntry, Subject, id_key
from hsiscope.study.folder import folder_holding, is_study, make_study, require_study
from hsiscope.study.journal import Journal

#: The `source` of a correction.
CORRECTED = "corrected prediction"


class Study:
    """Files are written first and recorded second, so a record never names a missing file.

    `salvage` builds the catalog afresh, passing over records that are missing or damaged.
    """

    def __init__(self, folder: Path, *, salvage: bool = False) -> None:
        self.folder = require_study(folder)
        self.journal = Journal(self.folder, salvage=salvage)

    @classmethod
    def open_or_create(cls, folder: Path) -> Self:
        if not is_study(folder):
            make_study(folder)
        return cls(folder)

    @classmethod
    def holding(cls, path: Path) -> Self | None:
        folder = folder_holding(path)
        return cls(folder) if folder else None

    @property
    def is_read_only(self) -> bool:
        return self.journal.is_read_only

    @property
    def simulated(self) -> bool | None:
        """None until the study holds something."""
        return _holds_simulated(self.journal.query)

    def require_takes(self, simulated: bool) -> None:
        """Refuse to write to a read-only study, or to mix simulated scans with real ones."""
        self.journal.require_writable()
        self._require_alike(self.journal.query, simulated)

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
            for row in self.journal.query("SELECT * FROM reference_pairs ORDER BY number DESC")
        ]

    def scans(self, *, trashed: bool = False) -> list[ScanEntry]:
        """Oldest first, leaving out sweeps that stopped before their first band."""
        sql = "SELECT * FROM scans WHERE bands IS NOT 0 AND trashed = ? ORDER BY number"
        return [self._scan_entry(row) for row in self.journal.query(sql, trashed)]

    def scan(self, scan_id: str) -> ScanEntry:
        if scan := self.find_scan(scan_id):
            return scan
        raise StudyError(f"The study {self.folder} has no scan {scan_id}.")

    def find_scan(self, scan_id: str) -> ScanEntry | None:
        return self._newest_scan_with("id", scan_id)

    def scan_at(self, path: Path) -> ScanEntry | None:
        return self._newest_scan_with("file", self.journal.relative(path))

    def scan_imported_from(self, fingerprint: str) -> ScanEntry | None:
        return self._newest_scan_with("fingerprint", fingerprint)

    def label_revisions(self, scan_id: str) -> list[LabelRevision]:
        """Oldest first."""
        sql = "SELECT * FROM label_revisions WHERE scan = ? ORDER BY number"
        return [
            LabelRevision(
                self.folder / row["file"],
                row["source"],
                datetime.fromisoformat(row["at"]),
                row["operator"],
                bool(row["is_correction"]),
            )
            for row in self.journal.query(sql, scan_id)
        ]

    def revision_in_force(self, scan_id: str) -> LabelRevision | None:
        """The one that holds the scan's labels, even if it is blank."""
        revisions = reversed(self.label_revisions(scan_id))
        return next((each for each in revisions if not each.is_correction), None)

    def notes(self, scan_id: str, topic: str) -> list[Note]:
        """Every revision on one topic, oldest first."""
        sql = "SELECT * FROM notes WHERE scan = ? AND topic = ? ORDER BY number"
        return [
            Note(json.loads(row["value"]), datetime.fromisoformat(row["at"]), row["operator"])
            for row in self.journal.query(sql, scan_id, topic)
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
        def details(query: Query) -> dict[str, Any]:
            self._require_alike(query, simulated)
            files = {"dark": self.journal.relative(dark), "white": self.journal.relative(white)}
            return {"id": new_id, "simulated": simulated, "conditions": conditions, **files}

        self.journal.append("references_taken", details, [dark, white])
        return next(each for each in self.references() if each.id == new_id)

    def refuse_references(self, conditions: dict[str, str], reason: str) -> None:
        self.journal.append("references_refused", {"conditions": conditions, "reason": reason})

    def is_in_doubt(self, pair: ReferenceEntry) -> bool:
        """Whether a later capture under the same conditions was refused."""
        sql = """SELECT details FROM audit WHERE kind = 'references_refused'
            AND number > (SELECT number FROM reference_pairs WHERE id = ?)"""
        refusals = (json.loads(row[0]) for row in self.journal.query(sql, pair.id))
        return any(each["conditions"] == pair.conditions for each in refusals)

    def start_scan(
        self,
        new_id: str,
        path: Path,
        subject: Subject,
        references_id: str | None,
        planned_bands: int,
        simulated: bool,
    ) -> ScanEntry:
        plan = {"references_id": references_id, "planned_bands": planned_bands}
        return self._add_scan("scan_started", new_id, path, subject, simulated, plan, [])

    def end_scan(self, scan_id: str, bands: int) -> None:
        files = [self.scan(scan_id).path] if bands else []
        self.journal.append("scan_ended", {"scan": scan_id, "bands": bands}, files)

    def add_imported(
        self,
        new_id: str,
        files: Sequence[Path],
        subject: Subject,
        simulated: bool,
        *,
        bands: int,
        source: str,
        fingerprint: str,
    ) -> ScanEntry:
        """Record a cube that is already in place. `files` are its own, then its references'."""
        origin = {"bands": bands, "source": source, "fingerprint": fingerprint}
        return self._add_scan("scan_imported", new_id, files[0], subject, simulated, origin, files)

    def move_scan(self, scan_id: str, subject: Subject) -> ScanEntry:
        """File a scan, with its labels and results, under another patient, specimen or face."""
        scan = self.scan(scan_id)
        if scan.subject == subject:
            return scan
        was = asdict(scan.subject)
        self.journal.append(
            "scan_moved",
            lambda query: {"scan": scan_id, "was": was, **_as_spelt(query, subject, scan_id)},
        )
        return self.scan(scan_id)

    def set_trashed(self, scan_id: str, is_trashed: bool) -> None:
        """A scan in the trash is left out of every list, but its files stay."""
        if self.scan(scan_id).is_trashed != is_trashed:
            self.journal.append(
                "scan_trashed" if is_trashed else "scan_restored", {"scan": scan_id}
            )

    def add_quality(self, scan_id: str, quality: Quality) -> None:
        self.journal.append("scan_judged", {"scan": scan_id, "quality": quality.to_json()})

    def add_labels(self, scan_id: str, labels: LabelImage, source: str) -> None:
        """Save a new revision of a scan's labels. Earlier ones stay. A blank one unlabels it.

        `source` goes into exports, so it is the program's own wording and never typed text.
        """
        self._add_revision("labels_saved", scan_id, labels, source)

    def add_correction(self, scan_id: str, labels: LabelImage) -> Path:
        """Save a corrected prediction as a revision that leaves the scan's labels as they are."""
        return self._add_revision("correction_saved", scan_id, labels, CORRECTED)

    def add_prediction(self, scan_id: str, prediction: Prediction) -> None:
        """Save a result. Results are kept apart from labels, and never replace them."""
        path = self._new_layer_path("results", scan_id)
        write_prediction(path, prediction, in_study=True)
        details = {
            "scan": scan_id,
            "file": self.journal.relative(path),
            "model_id": prediction.model_id,
        }
        self.journal.append("prediction_saved", details, prediction_paths(path))

    def add_note(self, scan_id: str, topic: str, value: dict[str, Any]) -> None:
        """Save a new revision on a topic. `value` is JSON, and carries its own format version."""
        details = {"scan": self.scan(scan_id).id, "topic": topic, "value": value}
        self.journal.append("note_saved", details)

    def _add_revision(self, kind: str, scan_id: str, labels: LabelImage, source: str) -> Path:
        path = self._new_layer_path("labels", scan_id)
        with writing(path) as (draft,):
            write_label_tiff(draft, labels, {"source": source, "simulated": self.simulated})
        details = {"scan": scan_id, "file": self.journal.relative(path), "source": source}
        self.journal.append(kind, {**details, "blank": not labels.codes.any()}, [path])
        return path

    def _add_scan(
        self,
        kind: str,
        new_id: str,
        path: Path,
        subject: Subject,
        simulated: bool,
        more: dict[str, Any],
        files: Sequence[Path],
    ) -> ScanEntry:
        def details(query: Query) -> dict[str, Any]:
            self._require_alike(query, simulated)
            own = {"scan": new_id, "file": self.journal.relative(path), "simulated": simulated}
            return {**own, **_as_spelt(query, subject, new_id), **more}

        self.journal.append(kind, details, files)
        return self.scan(new_id)

    def _require_alike(self, query: Query, simulated: bool) -> None:
        if _holds_simulated(query) not in (None, simulated):
            held, offered = ("real", "simulated") if simulated else ("simulated", "real")
            raise StudyError(
                f"The study {self.folder} holds {held} scans, so it cannot take {offered} ones. "
                "Use another study."
            )

    def _new_layer_path(self, folder: str, scan_id: str) -> Path:
        self.journal.require_writable()
        return self.folder / folder / self.scan(scan_id).id / f"{_new_id()}{LABELS_SUFFIX}"

    def _newest_scan_with(self, column: str, value: str) -> ScanEntry | None:
        rows = self.journal.query(f"SELECT * FROM scans WHERE {column} = ? ORDER BY number", value)
        return self._scan_entry(rows[-1]) if rows else None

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
            source=row["source"],
            is_trashed=bool(row["trashed"]),
        )


def _holds_simulated(query: Query) -> bool | None:
    sql = "SELECT simulated FROM reference_pairs UNION ALL SELECT simulated FROM scans LIMIT 1"
    rows = query(sql)
    return bool(rows[0][0]) if rows else None


def _as_spelt(query: Query, subject: Subject, scan_id: str) -> dict[str, str]:
    """The subject as other scans spell it.

    `p01` typed for `P01` would put one patient on both sides of a validation split.
    """
    sql = "SELECT patient, specimen, face FROM scans WHERE patient_key = ? AND id != ?"
    alike = query(sql, id_key(subject.patient), scan_id)
    spelt = {}
    for name, text in asdict(subject).items():
        alike = [row for row in alike if id_key(row[name]) == id_key(text)]
        spelt[name] = alike[0][name] if alike else text
    return spelt


def _new_id() -> str:
    """Random, because ids become the names of files, which must not give away a date."""
    return secrets.token_hex(6)
