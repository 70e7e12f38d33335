"""The Python API, which `import hsiscope` offers. Each function does what its command does.

Where a cube is read, `lacking` supplies what its file does not say: `dark`, `white`,
`wavelengths`, `pixel_size_um`, `band_axis`, `is_reflectance` and `variable`.
"""

# Annotations stay as text here. Some name classes that are imported only for type checking, and
# `inspect.signature` would fail on those.
from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hsiscope.core.cube import Cube
from hsiscope.core.errors import HsiscopeError
from hsiscope.core.labels import Classes, parse_classes
from hsiscope.core.prediction import Prediction
from hsiscope.spectra.picture import Picture, pseudo_rgb
from hsiscope.workflows.files.opening import FileCube, OpenOptions, open_file

if TYPE_CHECKING:
    from hsiscope.learning.inference import Predictor
    from hsiscope.learning.model_card import ModelCard
    from hsiscope.study.study import Study
    from hsiscope.workflows.scans.scanning import ScanResult

__all__ = [
    "Cube",
    "HsiscopeError",
    "Prediction",
    "colour_picture",
    "export",
    "load_model",
    "margin",
    "open_cube",
    "open_study",
    "scan",
    "simulate",
    "train",
]

type File = str | PathLike[str]


def open_cube(path: File, **lacking: Any) -> Cube:
    """Open a cube lazily. It reads as reflectance if it has references."""
    return FileCube(open_file(Path(path).absolute(), _options(lacking)))


def colour_picture(cube: Cube) -> Picture:
    """uint8 (row, col, 3) in sRGB; false colour if the cube lacks the visible range."""
    return pseudo_rgb(cube)[0]


def open_study(folder: File) -> Study:
    """Open a study. Its `scans()` list each scan's `path`, `subject`, `labels` and `prediction`."""
    from hsiscope.study.study import Study

    return Study(Path(folder))


def simulate(folder: File, patients: int, *, seed: int = 0, protocol: File | None = None) -> Study:
    """Make a study of labelled phantoms."""
    from hsiscope.workflows.scans.scan_job import SweepChoice
    from hsiscope.workflows.scans.simulating import simulate_study

    settings = SweepChoice(protocol=_path(protocol)).settings()
    return simulate_study(Path(folder), patients, seed=seed, protocol=settings)


def scan(
    study: File,
    patient: str,
    specimen: str,
    *,
    face: str = "1",
    rig: File | None = None,
    protocol: File | None = None,
    model: File | None = None,
    normal: File | None = None,
    ask: Callable[[str], None] | None = None,
) -> ScanResult:
    """Sweep a specimen into a study, on the simulator unless a rig file is given.

    `ask` shows the operator an instruction and returns when it is done. A rig with a manual
    shutter or two filter heads needs it.
    """
    from hsiscope.acquisition.devices import nobody_to_ask
    from hsiscope.study.entries import Subject
    from hsiscope.workflows.models.circumstances import Circumstances
    from hsiscope.workflows.scans.scan_job import ScanJob, SweepChoice, run_scan_job

    sweep, subject = SweepChoice(_path(rig), _path(protocol)), Subject(patient, specimen, face)
    job = ScanJob(Path(study), subject, sweep, _path(model), _path(normal))
    result, _ = run_scan_job(job, ask or nobody_to_ask, warnings.warn)
    if result.prediction is None:
        return result
    circumstances = Circumstances.of(open_file(result.scan.path))
    return replace(result, prediction=circumstances.noted_on(result.prediction))


def train(
    data: File,
    out: File,
    *,
    recipe: str = "default",
    minutes: float | None = None,
    seed: int = 0,
    site: str | None = None,
    classes: str | None = None,
    overwrite: bool = False,
    **lacking: Any,
) -> ModelCard:
    """Train on a study or a CSV, write the model, and return what its file says of it."""
    from hsiscope.learning.recipes import recipe_named
    from hsiscope.workflows.models.datasets import Dataset
    from hsiscope.workflows.models.training import Job, train_model

    dataset = Dataset(Path(data), _options(lacking), _classes(classes))
    job = Job(dataset, recipe_named(recipe), minutes, seed, site)
    return train_model(job, Path(out), overwrite=overwrite)


def load_model(path: File) -> Predictor:
    """A model file, or "demo", ready for `predict(cube)` and `normal_reference(cube)`."""
    from hsiscope.workflows.models.assessing import load_model
    from hsiscope.workflows.models.checked_predictor import CheckedPredictor

    return CheckedPredictor(load_model(Path(path)))


def margin(
    source: File | Prediction, *, classes: str | None = None, pixel_size_um: float | None = None
) -> dict[str, Any]:
    """Measure a prediction, a scan or a label image, giving the JSON of `hsiscope margin`."""
    from hsiscope.workflows.margins.cases import measure, measure_file
    from hsiscope.workflows.margins.sources import source_of_prediction

    if isinstance(source, Prediction):
        case = measure(source_of_prediction(source, Path("prediction"), pixel_size_um))
    else:
        case = measure_file(Path(source), _classes(classes), pixel_size_um)
    return case.to_json(with_names=True)


def export(
    path: File,
    out: File,
    *,
    prediction: Prediction | None = None,
    raw: bool = False,
    identified: bool = False,
    overwrite: bool = False,
    **lacking: Any,
) -> list[Path]:
    """Write a cube with its labels, margins and prediction (its own, unless one is given)."""
    from hsiscope.workflows.files.releasing import ExportOptions, export_shown
    from hsiscope.workflows.files.viewing import load_for_viewing
    from hsiscope.workflows.models.circumstances import require_made_from

    shown = load_for_viewing(Path(path), _options(lacking))
    if prediction:
        require_made_from(prediction, shown.opened)
        shown = replace(shown, prediction=prediction)
    return export_shown(shown, Path(out), ExportOptions(raw, identified, overwrite))


def _path(name: File | None) -> Path | None:
    return None if name is None else Path(name)


def _classes(text: str | None) -> Classes | None:
    return parse_classes(text) if text else None


def _options(lacking: dict[str, Any]) -> OpenOptions:
    options = OpenOptions(**lacking)
    listed = options.wavelengths
    if listed is not None:
        listed = str(listed) if isinstance(listed, str | PathLike) else tuple(listed)
    return replace(
        options, dark=_path(options.dark), white=_path(options.white), wavelengths=listed
    )
