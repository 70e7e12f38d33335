"""Pictures of one property of each pixel's spectrum."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from hsiscope.core.cube import Cube, Values
from hsiscope.core.errors import InputError
from hsiscope.core.progress import Progress, silent
from hsiscope.spectra.binning import binned_plane, expand_cells
from hsiscope.spectra.glare import glare_mask, glare_weights
from hsiscope.spectra.haemoglobin import BloodFit
from hsiscope.spectra.picture import Picture
from hsiscope.spectra.reduction import Components, reduce_cube, working_cell_px
from hsiscope.spectra.regions import sample_spectra, usable_bands

type MapKind = Literal["glare", "snr", "pca", "angle", "haemoglobin", "oxygenation"]

MAP_TITLES: dict[MapKind, str] = {
    "glare": "Glare",
    "snr": "Signal to noise",
    "pca": "Principal components",
    "angle": "Spectral angle (°)",
    "haemoglobin": "Haemoglobin (% blood)",
    "oxygenation": "Oxygenation (%)",
}
COLOUR_SCALE = "viridis"

_GLARE_BANDS = 4
_GLARE_CELL_UM = 100.0
_LEAST_NOISE_BANDS = 9
_HATCH_GREYS = np.array([28, 62], np.uint8)


@dataclass(frozen=True, eq=False)
class SpectralMap:
    """`values` is (channel, row, col) at the cube's size, NaN where there is none.

    Principal components have three channels, which are drawn as red, green and blue.
    """

    kind: MapKind
    values: Values
    simulated: bool
    #: The spectrum that angles are measured from.
    reference: Values | None = None

    @property
    def limits(self) -> NDArray[np.float64]:
        """(channel, 2): the values drawn at the ends of the colour scale."""
        if fixed := {"glare": (0, 1), "oxygenation": (0, 100)}.get(self.kind):
            return np.array([fixed], float)
        step = max(min(self.values.shape[1:]) // 200, 1)
        sample = self.values[:, ::step, ::step]
        sample = sample[:, np.isfinite(sample[0])]
        if not sample.size:
            return np.array([(0.0, 1.0)] * len(sample))
        low, high = np.percentile(sample, [1, 99], axis=1)
        low = low if self.kind == "pca" else np.zeros(1)
        return np.column_stack([low, np.maximum(high, low + 1e-6)])

    def picture(self, scale_of: SpectralMap | None = None) -> Picture:
        """On its own colour scale, or another map's. Pixels without a value are hatched."""
        low, high = (scale_of or self).limits.T.astype(np.float32)[:, :, None, None]
        levels = (
            np.nan_to_num(255 * (self.values - low) / (high - low)).clip(0, 255).astype(np.uint8)
        )
        picture = np.dstack(list(levels)) if self.kind == "pca" else scale_colours()[levels[0]]
        rows, cols = np.nonzero(np.isnan(self.values[0]))
        stripe_px = max(max(levels.shape) // 160, 2)
        picture[rows, cols] = _HATCH_GREYS[(rows + cols) // stripe_px % 2, None]
        return picture


def scale_colours() -> Picture:
    """(256, 3), from the lowest value's colour to the highest's."""
    from matplotlib import colormaps

    return np.asarray(colormaps[COLOUR_SCALE](np.arange(256), bytes=True)[:, :3], np.uint8)


def make_map(
    cube: Cube, kind: MapKind, reference: Values | None = None, progress: Progress = silent
) -> SpectralMap:
    """`reference` is the spectrum that angles are measured from."""
    if kind in ("glare", "haemoglobin", "oxygenation"):
        values = _physical_map(cube, kind, progress)
    elif kind == "pca":
        values = reduce_cube(cube, Components(cube, 3), 1, progress)
        if len(values) < 3:
            raise InputError("Principal components need at least three bands.")
    elif kind == "snr":
        values = _signal_to_noise(cube, progress)
    else:
        values = _angles(cube, reference, progress)
    return SpectralMap(kind, values, cube.info.simulated, reference)


def matching_picture(cube: Cube, other: SpectralMap, progress: Progress = silent) -> Picture:
    """The same map of a second cube, on the same scale. Each cube has its own components."""
    made = make_map(cube, other.kind, other.reference, progress)
    return made.picture(None if other.kind == "pca" else other)


def find_glare(cube: Cube) -> NDArray[np.bool_] | None:
    """None unless the cube is reflectance with blue or green bands."""
    weights = glare_weights(cube.info.wavelengths_nm or ())
    bands = np.setdiff1d(np.flatnonzero(weights), cube.bad_bands)
    if cube.info.kind != "reflectance" or not bands.size:
        return None
    size_um = cube.info.pixel_size_um
    cell_px = max(round(_GLARE_CELL_UM / size_um), 1) if size_um else working_cell_px(cube)
    chosen = bands[:: -(-len(bands) // _GLARE_BANDS)]
    level = np.mean([binned_plane(cube.band(band), cell_px) for band in chosen], axis=0)
    return expand_cells(glare_mask(level), cell_px, cube.shape[1:])


def _physical_map(cube: Cube, kind: MapKind, progress: Progress) -> Values:
    glare, wavelengths_nm = find_glare(cube), cube.info.wavelengths_nm
    if glare is None or wavelengths_nm is None:
        raise InputError(
            f"The {kind} map needs reflectance with green bands of known wavelength. Give the "
            "cube's references and wavelengths."
        )
    if kind == "glare":
        return glare[None].astype(np.float32)
    fit = BloodFit(wavelengths_nm, usable_bands(sample_spectra(cube)).tolist())
    cell_px = working_cell_px(cube)
    blood, oxygenation = reduce_cube(cube, lambda each: fit(each[fit.bands]), cell_px, progress)
    values = expand_cells(blood if kind == "haemoglobin" else oxygenation, cell_px, glare.shape)
    return np.where(glare, np.nan, values)[None]


def _signal_to_noise(cube: Cube, progress: Progress) -> Values:
    """Fourth differences across bands cancel a smooth spectrum and leave 70 times the variance."""
    bands = usable_bands(sample_spectra(cube))
    if len(bands) < _LEAST_NOISE_BANDS:
        raise InputError(f"Signal to noise needs at least {_LEAST_NOISE_BANDS} bands.")
    if wavelengths_nm := cube.info.wavelengths_nm:
        bands = bands[np.argsort(np.take(wavelengths_nm, bands))]

    def ratio(spectra: Values) -> Values:
        spectra = spectra[bands]
        wiggles = np.diff(spectra, 4, axis=0)
        noise = np.sqrt(np.einsum("ij,ij->j", wiggles, wiggles) / (70 * len(wiggles)))
        return np.asarray(spectra.mean(axis=0).clip(0) / np.where(noise > 0, noise, np.nan))

    return reduce_cube(cube, ratio, 1, progress)


def _angles(cube: Cube, reference: Values | None, progress: Progress) -> Values:
    if reference is None:
        raise InputError(
            "The spectral angle needs a spectrum: pick a pixel or a region.", "Use --pixel ROW,COL."
        )
    bands = usable_bands(sample_spectra(cube))
    bands = bands[np.isfinite(reference[bands])]
    if not (length := np.linalg.norm(reference[bands])):
        raise InputError("The picked spectrum has no valid values. Pick another.")
    direction = reference[bands] / length

    def angle(spectra: Values) -> Values:
        spectra = spectra[bands]
        lengths = np.sqrt(np.einsum("ij,ij->j", spectra, spectra))
        cosines = direction @ spectra / np.where(lengths > 0, lengths, np.nan)
        return np.asarray(np.degrees(np.arccos(cosines.clip(-1, 1))))

    return reduce_cube(cube, angle, 1, progress)
