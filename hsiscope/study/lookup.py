"""From a file to the scan that it is, and the study that holds it."""

from pathlib import Path
from typing import NamedTuple

from hsiscope.core.errors import InputError
from hsiscope.study.entries import ScanEntry
from hsiscope.study.study import Study


class Filed(NamedTuple):
    study: Study
    scan: ScanEntry


def filed_at(path: Path) -> Filed | None:
    study = Study.holding(path)
    return Filed(study, scan) if study and (scan := study.scan_at(path)) else None


def require_filed(path: Path) -> Filed:
    if filed := filed_at(path):
        return filed
    raise InputError(
        f"{path} is not a scan in a study.",
        "`hsiscope study list` names a study's scans, and `hsiscope import` adds a cube to one.",
    )
