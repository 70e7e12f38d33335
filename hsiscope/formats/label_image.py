"""Images of class codes: hsiscope's own TIFFs, which name their classes, and foreign ones."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tifffile
from numpy.typing import NDArray

from hsiscope.core.cube import CubeInfo
from hsiscope.core.errors import InputError
from hsiscope.core.labels import (
    MAX_CODE,
    Classes,
    LabelImage,
    classes_from_json,
    classes_to_json,
    codes_present,
    parse_classes,
)
from hsiscope.formats import envi, tiff_stack
from hsiscope.formats.annotations import read_annotations
from hsiscope.formats.files import reading, require_version
from hsiscope.formats.label_origin import BY_MODEL, is_by_model, is_layer_by_model
from hsiscope.formats.matlab import read_matlab_labels
from hsiscope.formats.npy import read_npy
from hsiscope.formats.own_metadata import amended_info
from hsiscope.formats.source import Hints
from hsiscope.formats.table import to_number

FORMAT_VERSION = 1

_OPAQUE = 255


class _Contents(NamedTuple):
    """A file's numbers, its own classes if it names them, and what it says of their origin."""

    array: NDArray[Any]
    classes: Classes | None
    info: CubeInfo
    by_model: bool = False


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
    """Read a TIFF, PNG, ENVI, MATLAB or `.npy` label image, or the labels in an export.

    `classes` says what the codes mean in a file that does not; they are never assumed, because
    data sets disagree on which code is tumor.
    """
    return read_labels_and_info(path, classes)[0]


def read_labels_and_info(path: Path, classes: Classes | None = None) -> tuple[LabelImage, CubeInfo]:
    """The labels, with the pixel size and whether they are simulated, as far as the file says."""
    with reading(path, "a label image"):
        array, own_classes, info, by_model = _read_codes(path)
        codes = _checked_codes(array)
        classes = classes or own_classes
        if classes is None:
            raise InputError(
                f"It holds the codes {', '.join(map(str, codes_present(codes))) or '0'} but does "
                "not say what they mean.",
                "Name them, as in --classes 1=background,2=normal,3=tumor.",
            )
        if own_classes:
            _require_agreement(own_classes, classes)
        return LabelImage(codes, classes, by_model), info


def _read_codes(path: Path) -> _Contents:
    suffix = path.suffix.lower()
    if suffix == ".npy":
        return _Contents(read_npy(path), None, CubeInfo())
    if suffix == ".mat":
        array, own = read_matlab_labels(path)
        classes = classes_from_json(own.get("layers", {}).get("labels", ())) or None
        by_model = is_layer_by_model("labels" if classes else "prediction", own)
        return _Contents(array, classes, amended_info(CubeInfo(), own), by_model)
    if suffix in tiff_stack.SUFFIXES:
        return _read_tiff(path)
    if suffix == ".png":
        return _read_png(path)
    if header_path := envi.find_header(path):
        header_path = envi.layer_headers(header_path).get("labels", header_path)
        cube = envi.read_envi(header_path, Hints()).cube
        classes = envi.read_envi_classes(header_path)
        return _Contents(cube.stored, classes, cube.info, envi.is_by_model(header_path))
    raise InputError(
        "It is not a label image that hsiscope reads: TIFF, PNG, ENVI, MATLAB or .npy."
    )


def _read_tiff(path: Path) -> _Contents:
    stack = tiff_stack.read_tiff(path)
    if layers := read_annotations(path).layers:
        if "labels" not in layers:
            raise InputError(f"{path.name} holds a model's prediction but no labels.")
        labels = layers["labels"]
        return _Contents(labels.codes, labels.classes, stack.info, labels.by_model)
    notes = read_label_notes(path)
    info = amended_info(stack.info, {**notes, **notes.get("prediction", {})})
    classes = classes_from_json(notes.get("classes", ())) or None
    return _Contents(stack.array, classes, info, is_by_model(notes))


def _read_png(path: Path) -> _Contents:
    from PIL import Image

    with Image.open(path, formats=["PNG"]) as image:
        array, notes = np.asarray(image), image.info  # of a palette image, the indices
    classes = None
    with suppress(InputError):  # another program may keep other text under this key
        classes = parse_classes(notes.get("classes", ""))
    size_um = to_number(notes.get("pixel_size_um", ""))
    info = CubeInfo(pixel_size_um=size_um, simulated=notes.get("simulated") == "True")
    return _Contents(array, classes, info, classes is not None and is_by_model(notes))


def _checked_codes(array: NDArray[Any]) -> NDArray[np.uint8]:
    if array.ndim == 3 and 1 in (array.shape[0], array.shape[2]):
        array = array[0] if array.shape[0] == 1 else array[..., 0]
    if array.ndim == 3 and array.shape[2] in (3, 4):  # paint programs save grey as RGB or RGBA
        is_grey = np.all(array[..., :3] == array[..., :1])
        array = array[..., 0] if is_grey and np.all(array[..., 3:] == _OPAQUE) else array
    if array.ndim != 2 or array.dtype.kind not in "buif":
        raise InputError(
            f"Labels are one code for each pixel, but this holds {array.dtype} in the shape "
            f"{array.shape}. Save them as a single-channel image."
        )
    if not np.all((array >= 0) & (array <= MAX_CODE) & (array == np.floor(array))):
        raise InputError(f"Label codes must be whole numbers from 0 to {MAX_CODE}.")
    return np.ascontiguousarray(array, np.uint8)


def _require_agreement(own: Classes, given: Classes) -> None:
    """Renaming a class is fine, but a file's tumor must not be read as normal, or the reverse."""
    given_by_code = {each.code: each for each in given}
    for each in own:
        other = given_by_code.get(each.code, each)
        if each.role != other.role and "other" not in (each.role, other.role):
            raise InputError(
                f"It says that code {each.code} is {each.name!r}, not {other.name!r}.",
                "Leave --classes out, or correct it.",
            )
