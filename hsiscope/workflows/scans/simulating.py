"""Phantoms on the simulator: one for a scan, or a whole labelled study."""

import zlib
from pathlib import Path

import numpy as np

from hsiscope.acquisition.conditions import conditions_of
from hsiscope.acquisition.devices import Phantom, PhantomTruth, Piece, Region, Site
from hsiscope.acquisition.protocol import Protocol
from hsiscope.acquisition.rig import Rig
from hsiscope.acquisition.rig_settings import simulator_rig
from hsiscope.acquisition.runner import SweepRunner
from hsiscope.core.errors import CalibrationError, InputError, StudyError
from hsiscope.core.progress import Progress, silent
from hsiscope.core.typehints import choices_of
from hsiscope.study.entries import Subject
from hsiscope.study.study import Study
from hsiscope.workflows.scans.recording import record_scan
from hsiscope.workflows.scans.references import capture_references, usable_references

MAX_PATIENTS = 1000
PIECES: tuple[Piece, ...] = ("tumor", "normal", "margin")

# Scans are cropped to one of a few sizes, so that they can share references.
_FIELD_SIDES_PX = (448, 704)
_BORDER_PX = 8
_PREFIXES: dict[Site, str] = {"oral": "SIM", "thyroid": "THY"}


def piece_named_in(specimen: str) -> Piece | None:
    return next((each for each in choices_of(Piece) if each in specimen.lower()), None)


def phantom_for(subject: Subject, piece: Piece | None = None) -> Phantom:
    """The same ids always give the same phantom. A specimen id may name its kind of piece."""
    return Phantom(
        # Far from the seeds of simulated studies, so that no model has trained on it.
        patient_seed=2**40 + zlib.crc32(subject.patient.casefold().encode()),
        piece=piece or piece_named_in(subject.specimen) or "margin",
        piece_seed=zlib.crc32(f"{subject.specimen}\n{subject.face}".encode()),
    )


def ensure_references(runner: SweepRunner, study: Study, progress: Progress = silent) -> None:
    """On the simulator, which needs nobody to place the tile, capture references if need be."""
    try:
        usable_references(study, conditions_of(runner), runner.rig.settings.reference_lifetime_h)
    except CalibrationError as error:
        if not runner.rig.has_stage:
            advice = "Run `hsiscope references` with the same study, rig and settings."
            raise CalibrationError(str(error), advice) from error
        capture_references(runner, study, progress)


def simulate_study(
    folder: Path,
    patients: int,
    *,
    seed: int = 0,
    site: Site = "oral",
    pieces: tuple[Piece, ...] = PIECES,
    tissue_types: bool = False,
    protocol: Protocol | None = None,
    progress: Progress = silent,
) -> Study:
    """Scan each phantom patient's pieces into a study, with their true labels.

    Pieces that it already holds are passed over, so an interrupted run can be repeated.
    `tissue_types` labels epithelium, muscle and so on, in place of normal and tumor.
    """
    if not 1 <= patients <= MAX_PATIENTS or seed < 0:
        raise InputError(f"Simulate from 1 to {MAX_PATIENTS} patients, with a seed of 0 or more.")
    study = Study.open_or_create(folder)
    study.require_takes(simulated=True)
    prefix = f"{_PREFIXES[site]}{seed}"
    seeds = {f"{prefix}-{n + 1:03d}": seed * MAX_PATIENTS + n for n in range(patients)}
    held = {scan.subject for scan in study.scans() if scan.complete and scan.labels}
    jobs = [(who, piece) for who in seeds for piece in pieces if Subject(who, piece) not in held]
    if not jobs:
        raise StudyError(
            f"The study {folder} already holds the patients {min(seeds)} to {max(seeds)}.",
            "Use another folder, or another --seed to add patients.",
        )
    protocol = protocol or Protocol()
    with Rig(simulator_rig(virtual_clock=True)) as rig:
        for done, (patient, piece) in enumerate(jobs, 1):
            phantom = Phantom(seeds[patient], piece, site)
            truth = rig.place(phantom)
            assert truth
            runner = SweepRunner(rig, protocol.model_copy(update={"region": _field_for(truth)}))
            ensure_references(runner, study)
            rig.place(phantom)
            labels = truth.tissue_types if tissue_types else truth.labels
            record_scan(runner, study, Subject(patient, piece), truth=labels)
            progress("Simulating", done / len(jobs))
    return study


def _field_for(truth: PhantomTruth) -> Region | None:
    """The smallest centred field that shows the whole piece."""
    background = [each.code for each in truth.labels.classes if each.role == "background"]
    shape = np.array(truth.labels.codes.shape)
    reach_px = np.abs(np.argwhere(~np.isin(truth.labels.codes, background)) - shape / 2).max()
    for side_px in _FIELD_SIDES_PX:
        if reach_px + _BORDER_PX <= side_px / 2:
            top, left = ((shape - side_px) // 2).tolist()
            return Region(top, left, side_px, side_px)
    return None
