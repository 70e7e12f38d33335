"""Labels to and from other tools: outlines, and label images."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from hsiscope.core.cube import CubeInfo
from hsiscope.core.errors import InputError
from hsiscope.core.labels import UNLABELLED, Classes, LabelImage, with_zero_moved
from hsiscope.formats.files import writing
from hsiscope.formats.label_image import write_label_png, write_label_tiff
from hsiscope.formats.outlines import Outlines
from hsiscope.formats.qupath import write_qupath
from hsiscope.histology.outlining import GEOJSON_SUFFIXES, overhangs, paint_outlines, trace
from hsiscope.study.folder import require_outside_studies
from hsiscope.workflows.review.labelling import with_class

#: Each name in a file of outlines, and the name of its class. None leaves its area unlabelled.
type ClassMap = Mapping[str, str | None]


def parse_class_map(items: Iterable[str]) -> ClassMap:
    """Read items such as `CaP=tumor` and `Ink=none`."""
    mapped = {}
    for item in items:
        name, _, target = (part.strip() for part in item.rpartition("="))
        if not name or not target:
            raise InputError(f"Cannot read {item!r}. Write NAME=CLASS, as in CaP=tumor.")
        mapped[name] = None if target.casefold() == "none" else target
    return mapped


def map_classes(
    outlines: Outlines, classes: Classes, given: ClassMap
) -> tuple[Classes, dict[str, int]]:
    """The classes, with any that are new, and each name's code.

    A name that is not given must be a class's own: what a pathologist meant is never guessed.
    """
    listed = ", ".join(map(repr, outlines.names[:20]))
    if strange := given.keys() - set(outlines.names):
        raise InputError(f"No outline is called {min(strange)!r}. Their names are {listed}.")
    classes = outlines.classes or with_zero_moved(classes)[0]
    known, codes = {each.name.casefold() for each in classes}, {}
    for name in outlines.names:
        if name not in given and name.casefold() not in known:
            raise InputError(
                f"Say which class the outlines called {name!r} are. The names are {listed}.",
                f'Use --map "{name}=tumor", or "{name}=none" to leave them unlabelled.',
            )
        target = given.get(name, name)
        classes, codes[name] = with_class(classes, target) if target else (classes, UNLABELLED)
    return classes, codes


def labels_from_outlines(
    outlines: Outlines, shape: tuple[int, ...], classes: Classes, given: ClassMap
) -> LabelImage:
    """From outlines that were drawn on the cube's own picture."""
    if overhangs(outlines, shape[::-1]):
        raise InputError(
            f"The outlines reach well beyond the cube's {shape[0]} x {shape[1]} pixels. If they "
            "were drawn on a slide, register that slide to the cube.",
            "See `hsiscope register`.",
        )
    classes, codes = map_classes(outlines, classes, given)
    canvas = np.zeros(shape, np.uint8)
    paint_outlines(canvas, outlines, codes)
    return LabelImage(canvas, classes, outlines.by_model)


def export_labels(
    labels: LabelImage, path: Path, source: str, info: CubeInfo, *, overwrite: bool = False
) -> None:
    """Write QuPath GeoJSON, a TIFF or a palette PNG, as the name's ending says."""
    suffix = path.suffix.lower()
    notes = {"source": source, "simulated": info.simulated, "pixel_size_um": info.pixel_size_um}
    if suffix not in (*GEOJSON_SUFFIXES, ".tif", ".tiff", ".png"):
        raise InputError(f"Cannot tell a format from {path.name}. Use .geojson, .tif or .png.")
    require_outside_studies([path])
    with writing(path, overwrite=overwrite) as (draft,):
        if suffix in GEOJSON_SUFFIXES:
            areas = {each: trace(labels.codes == each.code) for each in labels.classes}
            write_qupath(draft, areas, notes, labels.by_model)
        elif suffix == ".png":
            write_label_png(draft, labels, notes)
        else:
            write_label_tiff(draft, labels, notes)
