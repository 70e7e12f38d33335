"""From the numbers in a label file, as other programs save them, to codes with classes."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hsiscope.core.errors import InputError
from hsiscope.core.labels import MAX_CODE, UNLABELLED, Classes, LabelClass

_OPAQUE = 255
_MOST_CHANNELS = 4


def checked_codes(array: NDArray[Any]) -> NDArray[np.uint8]:
    if array.ndim == 3 and min(array.shape[0], array.shape[2]) <= _MOST_CHANNELS:
        is_planar = array.shape[0] < max(array.shape[2], 2)
        array = _grey(array if is_planar else np.moveaxis(array, 2, 0))
    if array.ndim != 2 or array.dtype.kind not in "buif":
        advice = (
            "If it is a cube, give its labels, or those that `hsiscope predict` writes for it."
            if array.ndim == 3
            else "Save them as a single-channel image."
        )
        raise InputError(
            f"Labels are one code for each pixel, but this holds {array.dtype} in the shape "
            f"{array.shape}. {advice}"
        )
    is_code = (array >= 0) & (array <= MAX_CODE) & (array == np.floor(array))
    if not is_code.all():
        raise InputError(
            f"It holds {array[~is_code][0]:g}, but label codes are whole numbers up to {MAX_CODE}, "
            "with 0 for no label."
        )
    return np.ascontiguousarray(array, np.uint8)


def renamed(own: Classes, given: Classes) -> Classes:
    """A file's own classes under the names given. Its tumor never becomes anything else by that."""
    classes = {each.code: each for each in own}
    for new in (each for each in given if each.code != UNLABELLED):
        classes[new.code] = _renamed(classes.get(new.code, new), new)
    return tuple(classes[code] for code in sorted(classes))


def _renamed(own: LabelClass, new: LabelClass) -> LabelClass:
    if own.role == new.role or own.role == "other":
        return new
    if new.role != "other":
        raise InputError(
            f"It says that code {own.code} is {own.name!r}, not {new.name!r}.",
            "Leave --classes out, or correct it.",
        )
    # Its own name with the role "other" is meant so. A new name of no known role is only a name.
    return new if new.name.casefold() == own.name.casefold() else replace(own, name=new.name)


def _grey(channels: NDArray[Any]) -> NDArray[Any]:
    """Paint programs save grey as RGB, and may add opacity, leaving 0 where nothing is painted."""
    grey: NDArray[Any] = channels[0]
    colours, opacity = np.split(channels, [3 if len(channels) > 2 else 1])
    if np.all(colours == grey) and np.all((opacity == _OPAQUE) | ((opacity == 0) & (grey == 0))):
        return grey
    raise InputError(
        "It has colours, layers or transparency, but labels are one code for each pixel. Save them "
        "as a single-channel image, grey or indexed, whose values are the codes."
    )
