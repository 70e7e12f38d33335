"""Exporting a cube with its labels and prediction, for other tools to open."""

from collections.abc import Mapping
from pathlib import Path

from hsiscope.core.cube import describe_shape
from hsiscope.core.errors import InputError
from hsiscope.core.labels import LabelImage
from hsiscope.core.progress import Progress, silent
from hsiscope.formats import envi, ome_tiff
from hsiscope.study.study import require_outside_studies
from hsiscope.workflows.opening import OpenedCube


def require_fits(labels: LabelImage, opened: OpenedCube) -> None:
    if labels.codes.shape != opened.cube.shape[1:]:
        rows, cols = labels.codes.shape
        raise InputError(
            f"The labels are {rows} x {cols} pixels, but {opened.path.name} is "
            f"{describe_shape(opened.cube.shape)}."
        )


def export_cube(
    opened: OpenedCube,
    path: Path,
    layers: Mapping[str, LabelImage],
    *,
    overwrite: bool = False,
    progress: Progress = silent,
) -> list[Path]:
    """Write OME-TIFF or ENVI, as the name's ending says, and return the files made.

    The values are reflectance if the cube has references. No id, date or path goes with them.
    """
    suffix = path.suffix.lower()
    if suffix not in (".hdr", *ome_tiff.SUFFIXES):
        raise InputError(f"Cannot tell a format from {path.name}. End it with .ome.tif or .hdr.")
    for labels in layers.values():
        require_fits(labels, opened)
    files = envi.envi_paths(path, layers) if suffix == ".hdr" else [path]
    require_outside_studies(files)
    _require_not_sources(files, opened)
    if suffix == ".hdr":
        envi.write_envi(opened.cube, path, layers, overwrite, progress)
    else:
        ome_tiff.write_ome_tiff(opened.cube, path, layers, overwrite, progress)
    return files


def _require_not_sources(files: list[Path], opened: OpenedCube) -> None:
    sources = [opened.path, *opened.references]
    sources += [header for each in sources if (header := envi.find_header(each))]
    for file in filter(Path.exists, files):
        if any(file.samefile(source) for source in sources):
            raise InputError(f"{file} is one of the files being exported. Choose another name.")
