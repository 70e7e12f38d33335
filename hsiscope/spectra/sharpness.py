"""How well focused a frame is."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hsiscope.spectra.binning import cell_sums


def focus_score(frame: NDArray[Any]) -> float:
    """The strength of fine detail relative to brightness. It peaks at best focus.

    Only its changes mean anything, and only on one scene. Exposure hardly affects it.
    """
    cells = cell_sums(frame, 2)[:-1, :-1]
    if min(cells.shape) < 2 or not cells.any():
        return 0.0
    steps = np.mean(np.diff(cells, axis=0) ** 2) + np.mean(np.diff(cells, axis=1) ** 2)
    return float(100 * np.sqrt(steps) / cells.mean())
