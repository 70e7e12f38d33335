"""What lies on the stage, and how the lens projects it onto the sensor."""

import math
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from hsiscope.acquisition.devices import Region

type Image = NDArray[np.float32]
type Mask = NDArray[np.bool_]
type Slices = tuple[slice, slice]

SENSOR_SHAPE = (1040, 1392)
WHOLE_SENSOR = Region(0, 0, *SENSOR_SHAPE)
PIXEL_SIZE_UM = 25.0
PX_PER_MM = 1000 / PIXEL_SIZE_UM
STAGE_REFLECTANCE = 0.03


class Scene(Protocol):
    """Anything that the bench can hold."""

    def reflectance(self, wavelength_nm: float, window: Region = WHOLE_SENSOR) -> Image:
        """A new (row, col) array for one band. The window may reach beyond the sensor."""
        ...


def slices_of(region: Region) -> Slices:
    return (
        slice(region.top, region.top + region.rows),
        slice(region.left, region.left + region.cols),
    )


def overlap(first: Region, second: Region) -> tuple[Slices, Slices]:
    """The pixels that two regions share, perhaps none, as an index into each."""
    top, left = max(first.top, second.top), max(first.left, second.left)
    rows = max(min(first.top + first.rows, second.top + second.rows) - top, 0)
    cols = max(min(first.left + first.cols, second.left + second.cols) - left, 0)
    return (
        slices_of(Region(top - first.top, left - first.left, rows, cols)),
        slices_of(Region(top - second.top, left - second.left, rows, cols)),
    )


def project(
    scene: Scene,
    wavelength_nm: float,
    region: Region,
    shift_px: tuple[float, float],
    defocus_px: float,
) -> Image:
    """A region's view of a scene that is moved by (down, right) pixels and blurred."""
    if shift_px == (0, 0) and not defocus_px:
        return scene.reflectance(wavelength_nm, region)
    rim = math.ceil(4 * defocus_px)
    down, right = (math.ceil(each) for each in shift_px)
    window = Region(
        region.top - down - rim,
        region.left - right - rim,
        region.rows + 2 * rim + 1,
        region.cols + 2 * rim + 1,
    )
    image = scene.reflectance(wavelength_nm, window)
    if defocus_px:
        image = ndimage.gaussian_filter(image, defocus_px, radius=rim)[rim:-rim, rim:-rim]
    image = _between(image[:-1], image[1:], down - shift_px[0])
    return _between(image[:, :-1], image[:, 1:], right - shift_px[1])


def _between(first: Image, second: Image, share: float) -> Image:
    result = second - first
    result *= share
    result += first
    return result
