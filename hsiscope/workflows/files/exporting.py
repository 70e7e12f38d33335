"""Exporting a cube with what is known of it, for other tools to open."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from hsiscope.core.errors import InputError
from hsiscope.core.labels import LabelImage
from hsiscope.core.prediction import Prediction
from hsiscope.core.progress import Progress, silent
from hsiscope.formats import envi, tiff_stack
from hsiscope.formats.annotations import Annotations
from hsiscope.formats.files import writing
from hsiscope.formats.matlab import write_matlab
from hsiscope.formats.ome_tiff import write_ome_tiff, write_raw_ome_tiff
from hsiscope.study.folder import require_outside_studies
from hsiscope.workflows.files.opening import OpenedCube
from hsiscope.workflows.files.viewing import require_fits


def export_cube(
    opened: OpenedCube,
    path: Path,
    layers: Mapping[str, LabelImage],
    *,
    prediction: Prediction | None = None,
    notes: Mapping[str, Any] | None = None,
    raw: bool = False,
    overwrite: bool = False,
    progress: Progress = silent,
) -> list[Path]:
    """Write OME-TIFF, ENVI or MATLAB, as the name's ending says, and return the files made.

    The values are reflectance if the cube has references, unless `raw` asks for the counts and the
    references themselves. Nothing that could identify anyone goes with them, except in `notes`.
    """
    files = checked_outputs(opened, path, list(layers), raw)
    for labels in layers.values():
        require_fits(labels, opened)
    if path.suffix.lower() == ".hdr":
        envi.write_envi(opened.cube, path, layers, overwrite, progress)
        return files
    annotations = Annotations(layers, prediction, notes or {})
    with writing(path, overwrite=overwrite) as (draft,):
        if path.suffix.lower() == ".mat":
            write_matlab(draft, opened.cube, annotations.images(), annotations.to_json(), progress)
        else:
            write_annotated(draft, opened, annotations, raw, progress)
    return files


def write_annotated(
    path: Path, opened: OpenedCube, annotations: Annotations, raw: bool, progress: Progress
) -> None:
    """One OME-TIFF with everything in it."""
    parts = (annotations.images(), annotations.to_json(), progress)
    if raw:
        write_raw_ome_tiff(path, [each.cube for each in opened.sources], *parts)
    else:
        write_ome_tiff(path, opened.cube, *parts)


def checked_outputs(opened: OpenedCube, path: Path, layers: Sequence[str], raw: bool) -> list[Path]:
    """The files that an export makes, if it can be made there."""
    suffix = path.suffix.lower()
    if suffix not in (".hdr", ".mat", ".png", *tiff_stack.SUFFIXES):
        raise InputError(
            f"Cannot tell a format from {path.name}. End it with .ome.tif, .hdr, .mat or .png."
        )
    if raw and suffix not in tiff_stack.SUFFIXES:
        raise InputError("Only an OME-TIFF holds raw counts with their references.")
    at_risk = envi.envi_paths(path, envi.LAYERS) if suffix == ".hdr" else [path]
    require_outside_studies(at_risk)
    for file in filter(Path.exists, at_risk):
        if any(file.samefile(source) for source in opened.files):
            raise InputError(f"{file} is one of the files being exported. Choose another name.")
    return envi.envi_paths(path, layers) if suffix == ".hdr" else [path]
