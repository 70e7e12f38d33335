"""Maps of the cube on show, in place of its colours."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Signal

from hsiscope.core.cube import Values
from hsiscope.core.errors import InputError
from hsiscope.core.progress import Progress
from hsiscope.gui.review.page import FIGURE_FILTERS, on_other_cube, save_file, whole_cube
from hsiscope.gui.viewer.viewer import Backdrop
from hsiscope.gui.widgets import Activity, Card, Text, choice, tool_button
from hsiscope.gui.workspace import Shared

if TYPE_CHECKING:
    from hsiscope.spectra.maps import SpectralMap

_MAPS = {
    "": ("No map", ""),
    "glare": ("Glare", "Yellow is light mirrored by the wet surface."),
    "snr": ("Signal to noise", "Each pixel's mean over its band-to-band noise."),
    "pca": ("Principal components", "The first three, as red, green and blue."),
    "angle": ("Spectral angle", "Dark is like the selected region, or else the last pin."),
    "haemoglobin": ("Haemoglobin", "A relative measure. Hatched: no fit, or glare."),
    "oxygenation": ("Oxygenation", "A relative measure. Hatched: no fit, or glare."),
}


class MapCard(Card):
    changed = Signal()

    def __init__(
        self, shared: Shared, reference: Callable[[], Callable[[], Values] | None]
    ) -> None:
        """`reference` gives a way to read the spectrum that angles are measured from."""
        self.save_button = tool_button("export", "Save the map", lambda: self._save())
        super().__init__("Map", None, self.save_button)
        self._session, self._viewer, self._reference = shared.session, shared.viewer, reference
        self._lane = self._session.new_lane()
        self.made: SpectralMap | None = None
        self._backdrop: Backdrop | None = None
        self._is_active = False
        self.kind, self.status, self.activity = choice("The map to show"), Text(), Activity()
        for kind, (title, _) in _MAPS.items():
            self.kind.addItem(title, kind)
        self.add(self.kind, self.status, self.activity)
        self.kind.currentIndexChanged.connect(self._make)
        self.activity.cancelled.connect(lambda: self.kind.setCurrentIndex(0))
        on_other_cube(self._session, self._make)
        self._make()

    def set_active(self, is_active: bool) -> None:
        self._is_active = is_active
        self._viewer.set_backdrop(self._backdrop if is_active else None)
        if is_active and self.made is None:
            self._make()

    def reference_changed(self) -> None:
        if self.kind.currentData() == "angle":
            self._make()

    def _make(self) -> None:
        shown, kind = whole_cube(self._session), self.kind.currentData()
        self._lane.cancel()
        self._show(None, None)
        if not (shown and kind and self._is_active):
            return
        reference = self._reference()

        def make(progress: Progress) -> tuple[SpectralMap, Backdrop]:
            from hsiscope.spectra.maps import MAP_TITLES, make_map, scale_colours

            made = make_map(shown.opened.cube, kind, reference() if reference else None, progress)
            low, high = made.limits[0]
            scale = None if kind in ("pca", "glare") else (scale_colours(), low, high)
            return made, Backdrop(made.picture(), MAP_TITLES[kind], scale)

        self.activity.report("Mapping")
        self._lane.run(
            make,
            lambda made: self._show(*made),
            lambda _, fraction: self.activity.report("Mapping", fraction),
            self._fail,
        )

    def _show(self, made: SpectralMap | None, backdrop: Backdrop | None) -> None:
        self.made, self._backdrop = made, backdrop
        self.activity.hide()
        self.status.say(_MAPS[self.kind.currentData()][1] if made else "")
        self.save_button.setEnabled(made is not None)
        if self._is_active:
            self._viewer.set_backdrop(backdrop)
        self.changed.emit()

    def _fail(self, error: Exception) -> None:
        self.activity.hide()
        if isinstance(error, InputError):
            self.status.say(error.without_options, "caution")
        else:
            self._session.report(error, self._lane)

    def _save(self) -> None:
        made = self.made

        def write(path: Path) -> None:
            from hsiscope.workflows.review.plotting import save_map

            if made:
                save_map(made, path, overwrite=True)

        save_file(
            self, self._session, "the map", {**FIGURE_FILTERS, "TIFF of values": "*.tif"}, write
        )
