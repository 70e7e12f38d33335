"""Bringing a cube from another program into a study, as a scan."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from hsiscope.core.errors import InputError, StudyError
from hsiscope.core.labels import LabelImage
from hsiscope.core.prediction import UNFILED
from hsiscope.core.progress import Progress, silent
from hsiscope.formats.capture import captured_references
from hsiscope.formats.files import checksum, plain_stem, writing
from hsiscope.formats.ome_tiff import write_raw_ome_tiff
from hsiscope.formats.readers import main_file
from hsiscope.formats.source import Source
from hsiscope.study.entries import MAX_ID_CHARACTERS, ScanEntry, Subject
from hsiscope.study.normal_filing import with_normal_checked
from hsiscope.study.study import Study
from hsiscope.workflows.files.opening import OpenOptions
from hsiscope.workflows.files.viewing import load_for_viewing, require_fits


class AlreadyImported(StudyError):
    """The study holds this very cube, perhaps under another name."""

    def __init__(self, path: Path, scan: ScanEntry) -> None:
        super().__init__(f"{path.name} is already in the study, as {scan.subject.describe()}.")
        self.scan = scan


def import_cube(
    study: Study,
    path: Path,
    subject: Subject,
    options: OpenOptions | None = None,
    *,
    labels: LabelImage | None = None,
    again_if_trashed: bool = True,
    progress: Progress = silent,
) -> ScanEntry:
    """Copy a cube into `study` with its numbers as stored, and leave the source as it is.

    The scan keeps the references, wavelengths and pixel size that it was opened with, and any
    labels and prediction that came with it. `labels` take the place of its own.
    """
    shown = load_for_viewing(path, options)
    opened, labels = shown.opened, labels or shown.labels
    info, (source, *references) = opened.cube.info, opened.sources
    if not info.complete:
        raise InputError(f"{path.name} is an incomplete scan, so it is not imported.")
    if labels:
        require_fits(labels, opened)
    study.require_takes(info.simulated)
    fingerprint = _fingerprint(source, shown.options.variable)
    is_own = path.resolve().is_relative_to(study.folder) and shown.scan
    earlier = shown.scan if is_own else study.scan_imported_from(fingerprint)
    if earlier and not (earlier.is_trashed and again_if_trashed):
        raise AlreadyImported(path, earlier)

    # Named by their content, so that the captures of one sitting share one copy.
    shared = [
        study.folder / "references" / _reference_name(each, role)
        for role, each in zip(("dark", "white"), references, strict=False)
    ]
    for file, reference in zip(shared, references, strict=True):
        if not file.exists():
            with writing(file) as (draft,):
                write_raw_ome_tiff(draft, [reference.cube], {}, {}, progress)
    scan_id, file = study.new_scan_path()
    extras = {"role": "scan", "references": [f"../references/{each.name}" for each in shared]}
    with writing(file) as (draft,):
        raw = replace(opened.raw, info=replace(opened.raw.info, simulated=info.simulated))
        write_raw_ome_tiff(draft, [raw], {}, extras, progress)
        if _fingerprint(source, shown.options.variable) != fingerprint:
            raise InputError(f"{path.name} changed while it was being copied. Import it again.")
    study.add_imported(
        scan_id,
        [file, *shared],
        subject,
        info.simulated,
        bands=opened.cube.shape[0],
        source=path.name,
        fingerprint=fingerprint,
    )
    # The verdict goes first, so that no prediction is ever on record without it.
    if shown.quality:
        study.add_quality(scan_id, shown.quality)
    if prediction := shown.prediction:
        if shown.scan and (origin := shown.open_study()):
            prediction = with_normal_checked(prediction, origin, shown.scan)
        normal_scan = UNFILED if prediction.own_normal else None
        study.add_prediction(scan_id, replace(prediction, normal_scan=normal_scan))
    if carried := shown.exported_notes.get("margin_notes"):
        _keep_margin_notes(study, study.scan(scan_id), carried, shown.exported_correction)
    if labels:
        study.add_labels(scan_id, labels, source="imported")
    return study.scan(scan_id)


def specimens_among(paths: Sequence[Path], options: OpenOptions) -> list[Path]:
    """Of files named together, as by `*`: each cube once, and none that serves as a reference."""
    cubes = {main_file(each).resolve(): each for each in paths}
    captured = [each for cube in cubes for each in captured_references(cube)]
    for reference in filter(None, [options.dark, options.white, *captured]):
        cubes.pop(main_file(reference).resolve(), None)
    if not cubes:
        raise InputError("There are only references to import. Name the cubes too.")
    return list(cubes.values())


def id_from_name(path: Path) -> str:
    """A file's or a folder's name as a specimen's id."""
    stem = "".join(filter(str.isprintable, plain_stem(path)))
    return stem.strip()[:MAX_ID_CHARACTERS] or "unnamed"


def _keep_margin_notes(
    study: Study, scan: ScanEntry, carried: Mapping[str, Any], correction: LabelImage | None
) -> None:
    """The study's own scheme stays, and so does what it knows of the specimen."""
    from hsiscope.workflows.files.carried_notes import notes_from_json
    from hsiscope.workflows.margins.notes import MarginNotes, load_notes, save_notes

    before, after = load_notes(study, scan), notes_from_json(carried, correction)
    details = after.details if before.details == MarginNotes().details else before.details
    save_notes(study, scan, before, replace(after, scheme=before.scheme, details=details))


def _reference_name(reference: Source, role: str) -> str:
    cube = reference.cube
    how_read = (cube.shape, reference.band_axis, cube.info.wavelengths_nm)
    return f"{_fingerprint(reference, *how_read)[:24]}.{role}.ome.tif"


def _fingerprint(source: Source, *how_read: object) -> str:
    """Equal for the same data, wherever it lies and whatever it is called."""
    return hashlib.sha256(repr([*map(checksum, source.files), *how_read]).encode()).hexdigest()
