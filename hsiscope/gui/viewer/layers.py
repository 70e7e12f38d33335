"""What lies over the picture: the labels, a preview of them, or the prediction."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hsiscope.core.labels import LabelImage
from hsiscope.core.progress import Progress
from hsiscope.gui.session import Session
from hsiscope.gui.viewer.image_view import ImageView
from hsiscope.gui.viewer.legend import Legend
from hsiscope.gui.viewer.view_bar import ViewBar
from hsiscope.spectra.overlay import overlay_rgba
from hsiscope.workflows.files.viewing import Shown

_BACKGROUND_ALPHA = 190


@dataclass(frozen=True, eq=False)
class Preview:
    """Drawn in place of the labels. It is faint beside `given`, the labels that it adds to."""

    labels: LabelImage
    heading: str
    given: LabelImage | None = None


class Layers:
    """Offers the layers of the cube on show in the bar, and draws the one chosen there."""

    def __init__(self, session: Session, image: ImageView, bar: ViewBar) -> None:
        self._session, self._image, self._bar = session, image, bar
        self._lane = session.new_lane()
        self.legend = Legend()
        self.preview: Preview | None = None
        self._shows_background = False
        self._drawn: tuple[object, ...] = ()
        image.float_in_corner(self.legend)
        bar.layer.currentIndexChanged.connect(lambda: self.draw())
        bar.opacity.valueChanged.connect(lambda percent: image.overlay.setOpacity(percent / 100))
        image.overlay.setOpacity(bar.opacity.value() / 100)

    def set_preview(self, preview: Preview | None) -> None:
        """It lasts until another cube is shown."""
        if preview is not self.preview:
            self.preview = preview
            self.show_labels()

    def show_labels(self) -> None:
        """Turn the overlay to the labels or their preview, or else to whatever there is."""
        names = self._names()
        self._bar.offer_layers(
            names, "labels" if "labels" in names else self._bar.layer.currentData()
        )
        self.draw()

    def redraw(self) -> None:
        """For a tool that has drawn on the overlay itself."""
        self._drawn = self._drawn[:2]
        self.draw()

    def show_background(self, is_shown: bool) -> None:
        """Whoever is labelling must see what they have called background."""
        self._shows_background = is_shown
        self.draw()

    def offer(self, before: Shown | None) -> None:
        """`before` is the same cube as it was last shown, if it is not a new one."""
        shown = self._session.shown
        layers, earlier = (each.layers if each else {} for each in (shown, before))
        chosen = self._bar.layer.currentData()
        if "prediction" in layers and layers["prediction"] is not earlier.get("prediction"):
            chosen = "prediction"
        elif not earlier:
            chosen = "labels" if layers else None
        chosen = chosen or ("labels" if self.preview and not layers else None)
        if not layers or layers.keys() != earlier.keys() or chosen != self._bar.layer.currentData():
            self._bar.offer_layers(self._names(), chosen)

    def draw(self) -> None:
        shown, name = self._session.shown, self._bar.layer.currentData()
        is_prediction = name == "prediction"
        preview = self.preview if name == "labels" else None
        layer = preview.labels if preview else shown.layers.get(name) if shown else None
        with_background = self._shows_background and not is_prediction
        earlier, self._drawn = self._drawn, (shown and shown.path, name, layer, with_background)
        if layer is not None and self._drawn == earlier:
            return
        self._lane.cancel()
        # Labels stay up while their next edit is drawn, or every stroke would flicker.
        if layer is None or is_prediction or self._drawn[:2] != earlier[:2]:
            self._image.set_overlay(None)
        if shown is None or layer is None:
            self.legend.hide()
            return
        heading = preview.heading if preview else "Predicted" if is_prediction else "Labels"
        if is_prediction and shown.prediction and not shown.prediction.validated:
            heading += ", model not validated"
        if is_prediction and shown.prediction and shown.prediction.normal_set_aside:
            heading += ", own normal refused"
        self.legend.describe(
            heading, layer.classes, with_unassessed=is_prediction, with_background=with_background
        )

        def render(_: Progress) -> NDArray[np.uint8]:
            rgba = overlay_rgba(layer, hatch_unlabelled=is_prediction)
            alpha = rgba[..., 3]
            if with_background:
                alpha[(alpha == 0) & (layer.codes > 0)] = _BACKGROUND_ALPHA
            if preview and preview.given:
                alpha[:] = np.where(preview.given.codes, 255, alpha // 3 * 2)
            return rgba

        self._lane.run(render, self._image.set_overlay)

    def _names(self) -> list[str]:
        shown = self._session.shown
        return [*(shown.layers if shown else ()), *["labels"] * bool(self.preview)]
