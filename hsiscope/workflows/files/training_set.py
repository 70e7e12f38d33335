"""A whole study as a training set: annotated cubes, label images and the CSV that lists them."""

from collections.abc import Sequence
from dataclasses import astuple
from pathlib import Path

from hsiscope.core.errors import InputError
from hsiscope.core.progress import Progress, part_of, silent
from hsiscope.formats.files import require_new, writing
from hsiscope.formats.label_image import write_label_tiff
from hsiscope.formats.table import write_table
from hsiscope.study.entries import ScanEntry, Subject
from hsiscope.study.folder import require_outside_studies
from hsiscope.study.pseudonyms import scan_pseudonyms
from hsiscope.study.study import Study
from hsiscope.workflows.files.exporting import write_annotated
from hsiscope.workflows.files.releasing import ExportOptions, annotations_of, record_export
from hsiscope.workflows.files.viewing import load_for_viewing
from hsiscope.workflows.models.datasets import TRAINING_TABLE, is_fit_to_train_on

_COLUMNS = ("patient", "specimen", "face", "cube", "labels", "simulated")


def export_training_set(
    study: Study, folder: Path, options: ExportOptions | None = None, progress: Progress = silent
) -> tuple[Path, int]:
    """Write every scan that is fit to train on, or none. Return the CSV and how many it lists."""
    options = options or ExportOptions()
    scans, table = [*filter(is_fit_to_train_on, study.scans())], folder / TRAINING_TABLE
    if not scans:
        raise InputError(f"The study {study.folder} has no complete scan with labels.")
    require_outside_studies([table])
    require_new([table], options.overwrite)
    named = _named(study, scans, options.identified)
    pairs = [(f"cubes/{name}.ome.tif", f"labels/{name}.labels.tif") for name, _, _ in named]
    files = [folder / each for pair in pairs for each in pair]
    require_outside_studies(files)
    # An earlier export's cubes may carry ids, or be of a patient who has since been withdrawn.
    if strays := set(folder.glob("cubes/*.ome.tif")) - set(files):
        raise InputError(
            f"{folder} holds cubes that are no part of this export, such as {min(strays).name}, "
            "and they would be passed on with it. Export to an empty folder."
        )
    with writing(*files, table, overwrite=options.overwrite) as drafts:
        for done, (_, _, scan) in enumerate(named):
            report = part_of(progress, "Exporting", done, len(named))
            shown = load_for_viewing(scan.path)
            held = annotations_of(shown, options.identified)
            write_annotated(drafts[2 * done], shown.opened, held, options.raw, report)
            facts = {
                "simulated": study.simulated,
                "pixel_size_um": shown.opened.cube.info.pixel_size_um,
            }
            write_label_tiff(drafts[2 * done + 1], held.layers["labels"], facts)
        simulated = "yes" if study.simulated else "no"
        rows = [
            (*astuple(subject), *pair, simulated)
            for (_, subject, _), pair in zip(named, pairs, strict=True)
        ]
        write_table(drafts[-1], [_COLUMNS, *rows])
    record_export(study, scans, folder, options.identified)
    return table, len(scans)


def _named(
    study: Study, scans: Sequence[ScanEntry], identified: bool
) -> list[tuple[str, Subject, ScanEntry]]:
    """Each scan after its file's stem and its subject. Sorted by stem, which hides their order."""
    if identified:
        return [(scan.id, scan.subject, scan) for scan in scans]
    codes = zip(scan_pseudonyms(study, scans), scans, strict=True)
    named = [(f"{subject.patient}_{code}", subject, scan) for (subject, code), scan in codes]
    return sorted(named, key=lambda each: each[0])
