"""Images of class codes: hsiscope's own TIFFs, which name their classes, and foreign ones."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray

from hsiscope.core.cube import CubeInfo
from hsiscope.core.errors import InputError
from hsiscope.core.labels import (
    MAX_CODE,
    UNLABELLED,
    Classes,
    LabelImage,
    classes_from_json,
    classes_to_json,
    codes_present,
    parse_classes,
    require_named,
    with_zero_moved,
)
from hsiscope.formats import envi, tiff_stack
from hsiscope.formats.annotations import read_annotations
from hsiscope.formats.files import reading, require_version
from hsiscope.formats.label_codes import checked_codes, renamed
from hsiscope.formats.label_origin import BY_MODEL, is_by_model, is_layer_by_model
from hsiscope.formats.matlab import read_matlab_labels
from hsiscope.formats.npy import read_npy
from hsiscope.formats.orientation_tag import require_unturned, turn_of_picture
from hsiscope.formats.own_metadata import amended_info
from hsiscope.formats.source import Hints
from hsiscope.formats.table import to_number

FORMAT_VERSION = 1
LABELS_SUFFIX = ".labels.tif"
#: The files that lie beside a prediction's labels, as `STEM.PART.tif`.
PREDICTION_PARTS = ("probability", "reasons")

_PART_OF_PREDICTION = re.compile(rf"(.+)\.({'|'.join(PREDICTION_PARTS)})\.tif")


@dataclass(frozen=True, eq=False)
class LabelFile:
    """A file's numbers, and what it says of them.

    Attributes:
        classes: Its own, if it names them.
        info: The pixel size and whether it is simulated, as far as it says.
        grey_levels: What an indexed image shows, if each of its indices is another grey.
    """

    path: Path
    array: NDArray[Any]
    classes: Classes | None
    info: CubeInfo
    by_model: bool = False
    grey_levels: NDArray[np.uint8] | None = None

    def labels(self, given: Classes | None = None) -> LabelImage:
        """`given` says what the codes mean if the file does not. That is never assumed, because
        data sets disagree on which code is tumor."""
        with reading(self.path, "a label image"):
            codes = checked_codes(self.array)
            if self.classes:
                return LabelImage(codes, renamed(self.classes, given or ()), self.by_model)
            if not given:
                raise InputError(
                    f"It holds the codes {', '.join(map(str, np.unique(codes)))} but does not say "
                    "what they mean.",
                    "Name them, as in --classes 1=background,2=normal,3=tumor.",
                )
            # Optimisers turn a grey image into an indexed one, with its levels in any order.
            levels = self.grey_levels
            if levels is not None and set(codes_present(levels)) <= {each.code for each in given}:
                codes = levels
            require_named(codes, given)
            classes, zero = with_zero_moved(given)
            return LabelImage(np.where(codes, codes, np.uint8(zero)), classes, self.by_model)


def write_label_tiff(path: Path, labels: LabelImage, notes: Mapping[str, Any]) -> None:
    """Write codes with their classes, and any `notes`, as JSON in the image description."""
    own = {"version": FORMAT_VERSION, "classes": classes_to_json(labels.classes), **notes}
    own[BY_MODEL] = labels.by_model
    tifffile.imwrite(
        path,
        labels.codes,
        photometric="minisblack",
        compression="zlib",
        description=json.dumps({"hsiscope": own}),
        metadata=None,
    )


def write_label_png(path: Path, labels: LabelImage, notes: Mapping[str, object]) -> None:
    """Write codes as the indices of a palette, with their classes and any `notes` as text."""
    from PIL import Image, PngImagePlugin

    palette, text = np.zeros((MAX_CODE + 1, 3), np.uint8), PngImagePlugin.PngInfo()
    for each in labels.classes:
        palette[each.code] = each.colour
    names = ",".join(f"{each.code}={each.name}:{each.role}" for each in labels.classes)
    for key, value in {"classes": names, **notes, BY_MODEL: labels.by_model}.items():
        text.add_text(key, str(value))
    image = Image.fromarray(labels.codes)
    image.putpalette(palette.tobytes())
    image.save(path, "PNG", pnginfo=text)


def read_label_notes(path: Path) -> dict[str, Any]:
    """The JSON that `write_label_tiff` stored; empty for a TIFF from elsewhere."""
    with tiff_stack.open_tiff(path) as tiff:
        description = tiff.pages.first.description
        if not description.startswith('{"hsiscope"'):
            return {}
        notes: dict[str, Any] = json.loads(description)["hsiscope"]
        require_version(notes["version"], FORMAT_VERSION)
        return notes


def read_labels(path: Path, classes: Classes | None = None) -> LabelImage:
    return read_label_file(path).labels(classes)


def read_label_file(path: Path, layer: str = "labels") -> LabelFile:
    """A TIFF, PNG, ENVI, MATLAB or `.npy` image. Of an export, its `layer`, or else its labels."""
    suffix = path.suffix.lower()
    with reading(path, "a label image"):
        if suffix == ".npy":
            return LabelFile(path, read_npy(path), None, CubeInfo())
        if suffix == ".mat":
            return _read_matlab(path, layer)
        if suffix in tiff_stack.SUFFIXES:
            return _read_tiff(path, layer)
        if suffix == ".png":
            return _read_png(path)
        if header_path := envi.find_header(path):
            return _read_envi(path, header_path, layer)
        raise InputError(
            "It is not a label image that hsiscope reads: TIFF, PNG, ENVI, MATLAB or .npy."
        )


def _read_matlab(path: Path, layer: str) -> LabelFile:
    name, array, own = read_matlab_labels(path, [layer, "labels"])
    classes = classes_from_json(own.get("layers", {}).get(name, ())) or None
    info = amended_info(CubeInfo(), own)
    return LabelFile(path, array, classes, info, is_layer_by_model(name, own))


def _read_envi(path: Path, header_path: Path, layer: str) -> LabelFile:
    layers = envi.layer_headers(header_path)
    header_path = layers.get(layer) or layers.get("labels") or header_path
    cube, classes = envi.read_envi(header_path, Hints()).cube, envi.read_envi_classes(header_path)
    return LabelFile(path, cube.stored, classes, cube.info, envi.is_by_model(header_path))


def _read_tiff(path: Path, layer: str) -> LabelFile:
    stack = tiff_stack.read_tiff(path)
    require_unturned(stack.turn, "its cube")
    if layers := read_annotations(path).layers:
        if (labels := layers.get(layer) or layers.get("labels")) is None:
            raise InputError(f"{path.name} holds a model's prediction but no labels.")
        return LabelFile(path, labels.codes, labels.classes, stack.info, labels.by_model)
    if part := _PART_OF_PREDICTION.fullmatch(path.name):
        raise InputError(f"It is not a prediction's labels. Give {part[1]}{LABELS_SUFFIX}.")
    notes = read_label_notes(path)
    info = amended_info(stack.info, {**notes, **notes.get("prediction", {})})
    classes = classes_from_json(notes.get("classes", ())) or None
    return LabelFile(path, stack.array, classes, info, is_by_model(notes))


def _read_png(path: Path) -> LabelFile:
    from PIL import Image

    with Image.open(path, formats=["PNG"]) as image:
        require_unturned(turn_of_picture(image), "its cube")
        array, notes = np.asarray(image), image.info  # of a palette image, the indices
        levels = (
            _levels_if_grey(array, np.asarray(image.convert("RGB"))) if image.mode == "P" else None
        )
    classes = None
    with suppress(InputError):  # another program may keep other text under this key
        named = parse_classes(notes.get("classes", ""))
        classes = named if named[0].code != UNLABELLED else None
    size_um = to_number(notes.get("pixel_size_um", ""))
    info = CubeInfo(pixel_size_um=size_um, simulated=notes.get("simulated") == "True")
    return LabelFile(path, array, classes, info, bool(classes) and is_by_model(notes), levels)


def _levels_if_grey(
    indices: NDArray[np.uint8], shown: NDArray[np.uint8]
) -> NDArray[np.uint8] | None:
    levels = np.ascontiguousarray(shown[..., 0])
    is_grey = np.all(shown == shown[..., :1])
    return levels if is_grey and len(np.unique(levels)) == len(np.unique(indices)) else None
