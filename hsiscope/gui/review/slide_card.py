"""Opening a slide and its outlines, and saying what their names mean."""

from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QDoubleSpinBox

from hsiscope.core.labels import STANDARD_CLASSES, Classes
from hsiscope.core.progress import Progress
from hsiscope.gui.review.class_map import OUTLINE_FILTERS, ClassMapForm
from hsiscope.gui.review.editor import LabelEditor
from hsiscope.gui.review.page import pick_file
from hsiscope.gui.session import Session
from hsiscope.gui.widgets import Card, button, eliding_text, row, tipped
from hsiscope.histology.slide import PICTURE_SUFFIXES, TIFF_SUFFIXES, Slide, read_slide

if TYPE_CHECKING:
    from hsiscope.formats.outlines import Outlines

_SLIDE_FILTERS = {"Slides": " ".join(f"*{each}" for each in (*TIFF_SUFFIXES, *PICTURE_SUFFIXES))}


class SlideCard(Card):
    changed = Signal()

    def __init__(self, session: Session, editor: LabelEditor) -> None:
        super().__init__("Slide and outlines", 1)
        self._session, self._editor = session, editor
        self._slide_lane, self._outline_lane = session.new_lane(self), session.new_lane(self)
        self._slide: Slide | None = None
        self.outlines: Outlines | None = None
        self._names = ["", ""]
        self.slide_button = button(
            "Slide…", "microscope", self._pick_slide, "SVS, TIFF, PNG or JPEG"
        )
        self.outlines_button = button(
            "Outlines…", "vector-polygon", self._pick_outlines, "ImageScope XML or QuPath GeoJSON"
        )
        self.downsample = tipped(
            QDoubleSpinBox(prefix="Scale × ", minimum=0.01, maximum=1000),
            "How much larger the outlined slide is than this file, if the file is a smaller copy",
        )
        self.downsample.setKeyboardTracking(False)
        self._files, self.form = eliding_text(), ClassMapForm()
        self._files.setProperty("tone", "muted")
        self.add(
            row(self.slide_button, self.outlines_button),
            row(self._files, self.downsample, stretch=self._files),
            self.form,
        )
        self.downsample.valueChanged.connect(self.changed)
        editor.changed.connect(self._follow_classes)
        self.clear()

    @property
    def slide(self) -> Slide | None:
        return self._slide and self._slide.enlarged(self.downsample.value())

    @property
    def classes(self) -> Classes:
        kept = self._editor.open
        return kept.history.labels.classes if kept else STANDARD_CLASSES

    def clear(self) -> None:
        self._slide_lane.cancel()
        self._outline_lane.cancel()
        self._slide, self._names = None, ["", ""]
        self.downsample.setValue(1)
        self._set_outlines(None, "")

    def _pick_slide(self) -> None:
        def read(path: Path) -> None:
            self._files.setText("Reading the slide…")
            self._slide_lane.run(
                lambda _: read_slide(path), lambda slide: done(slide, path.name), failed=self._fail
            )

        def done(slide: Slide, name: str) -> None:
            if self._slide:  # outlines belong to one slide
                self.clear()
            self._slide, self._names[0] = slide, name
            self._refresh()

        pick_file(self, self._session, "Open a slide", _SLIDE_FILTERS, read)

    def _pick_outlines(self) -> None:
        def read(path: Path) -> None:
            def work(_: Progress) -> Outlines:
                from hsiscope.histology.outlining import read_outlines

                return read_outlines(path)

            self._outline_lane.run(work, lambda found: self._set_outlines(found, path.name))

        pick_file(self, self._session, "Open the slide's outlines", OUTLINE_FILTERS, read)

    def _set_outlines(self, outlines: Outlines | None, name: str) -> None:
        self.outlines, self._names[1] = outlines, name
        self._ask()
        self._refresh()

    def _ask(self) -> None:
        self._offered = self.classes
        self.form.ask(self.outlines.names if self.outlines else (), self._offered, with_rest=True)

    def _follow_classes(self) -> None:
        if self.outlines and self._editor.open and self.classes != self._offered:
            self._ask()
            self.form.changed.emit()

    def _fail(self, error: Exception) -> None:
        self._session.report(error, self)
        self._describe()

    def _refresh(self) -> None:
        self._describe()
        self.set_done(bool(self._slide and self.outlines))
        self.changed.emit()

    def _describe(self) -> None:
        names = " · ".join(filter(None, self._names))
        self._files.setText(names or "Open this face's slide.")
