"""What a report's page holds. It needs no plotting library, and can be sent to another process."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hsiscope.margins.drawing import Drawing
from hsiscope.margins.orientation import Orientation
from hsiscope.margins.result import Margins
from hsiscope.spectra.picture import Picture


@dataclass(frozen=True, eq=False)
class Page:
    """All that a page shows. `hatching` is RGBA over `picture`, and `rows` the table below."""

    title: str
    subtitle: str
    simulated: bool
    headline: str
    explanation: str
    caveats: list[str]
    rows: list[tuple[str, str]]
    picture: Picture | None
    hatching: NDArray[np.uint8] | None
    pixel_size_um: float | None
    margins: Margins
    drawing: Drawing
    orientation: Orientation

    def save(self, pdf: Path, png: Path) -> None:
        from hsiscope.margins.page_layout import save_page

        save_page(self, pdf, png)
