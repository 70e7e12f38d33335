"""Gathering labelled cubes from a study or a CSV."""

from dataclasses import replace
from pathlib import Path

from hsiscope.core.errors import InputError
from hsiscope.core.labels import Classes
from hsiscope.formats.label_image import read_labels
from hsiscope.formats.manifest import LabelledCube, read_manifest
from hsiscope.learning.examples import Example
from hsiscope.study.study import Study
from hsiscope.workflows.opening import OpenOptions, open_file


def load_examples(
    data: Path, options: OpenOptions | None = None, classes: Classes | None = None
) -> list[Example]:
    """Open every labelled cube of a study or a CSV. A study's incomplete and bad scans are left
    out."""
    options = options or OpenOptions()
    listed = _labelled_scans(Study(data)) if data.is_dir() else read_manifest(data)
    return [
        Example(
            name=each.cube.name,
            patient=each.patient.casefold(),
            cube=open_file(
                each.cube,
                replace(options, dark=each.dark or options.dark, white=each.white or options.white),
            ).cube,
            labels=read_labels(each.labels, classes),
        )
        for each in listed
    ]


def _labelled_scans(study: Study) -> list[LabelledCube]:
    listed = [
        LabelledCube(scan.subject.patient, scan.path, scan.labels)
        for scan in study.scans()
        if scan.labels and scan.complete and not (scan.quality and scan.quality.verdict == "bad")
    ]
    if not listed:
        raise InputError(f"The study {study.folder} has no complete scan with labels.")
    return listed
