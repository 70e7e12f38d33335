"""The mean and spread of the spectra in parts of a cube."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hsiscope.core.cube import ALL, Cube, Values
from hsiscope.core.labels import codes_present
from hsiscope.core.progress import Progress, silent

_STRIP_VALUES = 500_000
_QUICK_VALUES = 3_000_000
_KEPT_SPECTRA = 1000


@dataclass(frozen=True, eq=False)
class Spectra:
    """Each band's mean and standard deviation over its valid values. NaN where it has none.

    Attributes:
        count: How many pixels, or patients, there are.
        sample: (n, band), some of their spectra. It gives the spread of derived views.
        is_exact: False if the mean is of evenly spaced rows only.
    """

    mean: Values
    sd: Values
    count: int
    sample: Values
    is_exact: bool = True

    @classmethod
    def of(cls, spectra: Values) -> Spectra:
        """Of an array (n, band)."""
        moments = _Moments()
        moments.add(spectra.T.copy())
        return cls(*moments.result(), len(spectra), spectra)


def region_spectra(
    cube: Cube, mask: NDArray[np.bool_], progress: Progress = silent, *, quick: bool = False
) -> Spectra:
    """Of a mask that is not empty. `quick` bounds the work, by skipping rows of a large region."""
    return class_spectra(cube, mask.view(np.uint8), progress, quick=quick)[1]


def class_spectra(
    cube: Cube, codes: NDArray[np.uint8], progress: Progress = silent, *, quick: bool = False
) -> dict[int, Spectra]:
    """Of each code but 0, reading only the rows and columns that hold any."""
    rows = np.flatnonzero(codes.any(axis=1))
    width = int(np.ptp(np.flatnonzero(codes.any(axis=0)))) + 1 if rows.size else 1
    row_values = width * cube.shape[0]
    step = -(-len(rows) * row_values // _QUICK_VALUES) if quick else 1
    step = max(min(step, len(rows)), 1)
    span = step * max(_STRIP_VALUES // row_values, 1)
    count_of = cache(lambda code: int(np.count_nonzero(codes == code)))
    moments: dict[int, _Moments] = defaultdict(_Moments)
    samples: dict[int, list[Values]] = defaultdict(list)
    tops = range(rows[(step - 1) // 2], rows[-1] + 1, span) if rows.size else range(0)
    for done, top in enumerate(tops):
        progress("Averaging", done / len(tops))
        strip = slice(top, top + span, step)
        if not (used := np.flatnonzero(codes[strip].any(axis=0))).size:
            continue
        cols = slice(used[0], used[-1] + 1)
        values = cube.read(ALL, strip, cols).reshape(cube.shape[0], -1)
        for code in codes_present(codes[strip, cols]):
            inside = (codes[strip, cols] == code).ravel()
            chosen = values if inside.all() else values.take(np.flatnonzero(inside), axis=1)
            samples[code].append(chosen[:, :: count_of(code) // step // _KEPT_SPECTRA + 1].T.copy())
            moments[code].add(chosen)
    return {
        code: Spectra(*each.result(), count_of(code), np.concatenate(samples[code]), step == 1)
        for code, each in sorted(moments.items())
    }


def sample_spectra(cube: Cube) -> Values:
    """(n, band): some thousands of pixels from all over the cube."""
    bands, rows, cols = cube.shape
    steps = (slice(None, None, max(size // 64, 1)) for size in (rows, cols))
    return cube.read(ALL, *steps).reshape(bands, -1).T


def usable_bands(sample: Values) -> NDArray[np.intp]:
    """Bands that are valid nearly as often as the typical one."""
    valid = np.isfinite(sample).mean(axis=0)
    return np.flatnonzero((valid >= np.median(valid) - 0.1) & (valid > 0))


class _Moments:
    def __init__(self) -> None:
        self._totals: Any = 0.0

    def add(self, values: Values) -> None:
        """`values` is (band, n), and is used up. Summing about their mean keeps a small spread in
        float32."""
        invalid = np.unravel_index(np.flatnonzero(np.isnan(values)), values.shape)
        counts = values.shape[1] - np.bincount(invalid[0], minlength=len(values))
        values[invalid] = 0
        origin = (np.einsum("ij->i", values) / counts.clip(1)).astype(np.float32)
        values -= origin[:, None]
        values[invalid] = 0
        shift, rest = origin.astype(float), np.einsum("ij->i", values).astype(float)
        squares = np.einsum("ij,ij->i", values, values) + shift * (2 * rest + counts * shift)
        self._totals += np.array([counts, rest + counts * shift, squares])

    def result(self) -> tuple[Values, Values]:
        counts, sums, squares = self._totals
        counts = np.where(counts > 0, counts, np.nan)
        variance = (squares - sums**2 / counts).clip(0) / (counts - 1).clip(1)
        return (sums / counts).astype(np.float32), np.sqrt(variance).astype(np.float32)
