"""A slide beside the specimen: align it, check it, and transfer its outlines."""

from typing import TYPE_CHECKING, override

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDoubleSpinBox, QSlider

from hsiscope.core.errors import InputError
from hsiscope.core.progress import Progress
from hsiscope.gui.review.editor import LabelEditor
from hsiscope.gui.review.label_files import replace_labels
from hsiscope.gui.review.landmarks import Landmarks
from hsiscope.gui.review.needs_study import NeedsStudyCard
from hsiscope.gui.review.page import Page, on_other_cube, whole_cube
from hsiscope.gui.review.slide_card import SlideCard
from hsiscope.gui.viewer.image_view import ImageView
from hsiscope.gui.viewer.layers import Preview
from hsiscope.gui.viewer.viewer import Backdrop
from hsiscope.gui.widgets import Activity, Card, Text, button, choice, restyle, row, tipped
from hsiscope.gui.workspace import Shared
from hsiscope.histology.masks import Points
from hsiscope.histology.mixing import checkerboard, fade
from hsiscope.spectra.overlay import overlay_rgba

if TYPE_CHECKING:
    from hsiscope.workflows.review.registering import Alignment, SlideMatch, Transfer

_LOOKS = ("Outlines", "Checkerboard", "Fade")
_MOST_SQUARES = 30


class HistologyPage(Page):
    """Each step's result is dropped, with those after it, as soon as what it rests on changes."""

    title = "Histology"

    def __init__(self, shared: Shared, editor: LabelEditor) -> None:
        super().__init__(shared)
        self.editor, self.files = editor, SlideCard(self.session, editor)
        self.match: SlideMatch | None = None
        self.alignment: Alignment | None = None
        self.transfer: Transfer | None = None
        self._lane, self._transfer_lane, self._look_lane, self._outline_lane = (
            self.session.new_lane() for _ in range(4)
        )
        self._matched_slide, self._awaits_picture = "", False
        self.slide_image = ImageView()
        self.slide_image.placeholder = "Press Slide… to open one."
        self.slide_image.has_scale_bar = False
        self.slide_image.overlay.setOpacity(0.5)
        self.viewer.add_companion(self.slide_image)
        self.landmarks = Landmarks(self.slide_image, self.viewer.image)
        self._lay_out(NeedsStudyCard(self.session, editor))
        self.files.changed.connect(self._find_tissue)
        self.landmarks.changed.connect(self._align)
        self.files.form.changed.connect(self._draw_outlines)
        for signal in (self.files.form.changed, self.band.valueChanged):
            signal.connect(self._transfer)
        for signal in (
            self.look.currentIndexChanged,
            self.amount.valueChanged,
            self.landmarks.add_button.toggled,
        ):
            signal.connect(self._draw)
        self.session.shown_changed.connect(
            lambda: self._find_tissue() if self._awaits_picture else None
        )
        editor.changed.connect(self._enable)
        on_other_cube(self.session, self.files.clear)
        self._find_tissue()

    @override
    def set_active(self, is_active: bool) -> None:
        super().set_active(is_active)
        self.viewer.show_companion(self.slide_image, is_active)
        self.landmarks.set_active(is_active)
        self._draw()
        if not is_active:
            self.viewer.probe.pins_on_click = True
            self.viewer.set_backdrop(None)
            self.viewer.layers.set_preview(None)

    @override
    def cancel(self) -> None:
        self.landmarks.add_button.setChecked(False)
        if self._lane.is_busy:
            self._lane.cancel()
            self._fail(InputError("Stopped. Add a landmark, or open the slide again."))

    def _lay_out(self, needs_study: NeedsStudyCard) -> None:
        self.status, self.activity = Text(), Activity()
        self.activity.cancelled.connect(self.cancel)
        self.look = choice("How the slide is drawn on the specimen")
        self.look.addItems(_LOOKS)
        self.amount = tipped(QSlider(Qt.Orientation.Horizontal), "The squares' size, or the fade")
        self.amount.setRange(0, 100)
        self.amount.setValue(50)
        self.align_card = Card("Align and check", 2)
        self.align_card.add(self.status, self.activity, self.landmarks, row(self.look, self.amount))
        self.band = tipped(
            QDoubleSpinBox(suffix=" mm", maximum=10, singleStep=0.1),
            "Left unlabelled on both sides of each outline. It starts at the measured error",
        )
        self.band.setKeyboardTracking(False)
        self.accept_button = button("Transfer as labels", None, self._accept)
        restyle(self.accept_button, "primary", True)
        self.transfer_card = Card("Transfer", 3)
        self.transfer_card.add(row(Text("Unlabelled beside outlines", wrap=False), None, self.band))
        self.lacking = Text()
        self.transfer_card.add(self.lacking, self.accept_button)
        for card in (needs_study, self.files, self.align_card, self.transfer_card):
            self.cards.addWidget(card)

    def _find_tissue(self) -> None:
        shown, slide, outlines = whole_cube(self.session), self.files.slide, self.files.outlines
        self.match, kept = None, self.editor.open
        self.slide_image.set_picture(slide.picture if slide else None)
        self._draw_outlines()
        self._align()
        self._awaits_picture = bool(shown and slide and shown.picture is None)
        if slide is None:
            self._matched_slide = ""
            self.landmarks.start(np.zeros((0, 4)), (1, 1))
        if shown is None or slide is None or (picture := shown.picture) is None:
            return

        def find(_: Progress) -> tuple[SlideMatch, str, Points]:
            from hsiscope.workflows.review.registering import SlideMatch, saved_landmarks

            saved = saved_landmarks(kept.study, kept.scan_id, slide) if kept else np.zeros((0, 4))
            match = SlideMatch(picture, shown.opened.cube.info, slide, outlines)
            return match, slide.fingerprint, saved

        def found(match: SlideMatch, fingerprint: str, saved: Points) -> None:
            if fingerprint != self._matched_slide:
                self.landmarks.start(saved, slide.downsample)
            self.match, self._matched_slide = match, fingerprint
            self._align()

        self.activity.report("Finding the tissue")
        self._lane.run(find, lambda result: found(*result), failed=self._fail)

    def _align(self) -> None:
        match, pairs = self.match, self.landmarks.pairs
        self._lane.cancel()
        self._set_alignment(None)
        if match:
            self.activity.report("Aligning")
            self._lane.run(
                lambda progress: match.align(pairs, progress),
                self._set_alignment,
                lambda _, fraction: self.activity.report("Aligning", fraction or None),
                self._fail,
            )

    def _set_alignment(self, alignment: Alignment | None) -> None:
        self.alignment = alignment
        self.activity.hide()
        self.status.say(alignment.describe() if alignment else "", "plain")
        if alignment:
            self.landmarks.show_errors(alignment.errors_mm)
            self.band.setValue(alignment.band_mm)
        self._transfer()

    def _fail(self, error: Exception) -> None:
        self.activity.hide()
        if isinstance(error, InputError):
            self.status.say(error.without_options, "caution")
        else:
            self.session.report(error, self._lane)

    def _transfer(self) -> None:
        alignment, form, classes = self.alignment, self.files.form, self.files.classes
        self._transfer_lane.cancel()
        self._set_transfer(None)
        if alignment and self.files.outlines and form.rest:
            settings = (classes, form.mapped, form.rest.currentData(), self.band.value())
            self._transfer_lane.run(lambda _: alignment.transfer(*settings), self._set_transfer)

    def _set_transfer(self, transfer: Transfer | None) -> None:
        self.transfer = transfer
        self.transfer_card.set_done(False)
        self._enable()
        self._draw()

    def _enable(self) -> None:
        kept = self.editor.open
        self.files.setEnabled(whole_cube(self.session) is not None)
        self.landmarks.setEnabled(self.match is not None)
        self.align_card.set_done(self.alignment is not None)
        for each in (self.look, self.band):
            each.setEnabled(self.alignment is not None)
        has_classes = any(self.files.form.mapped.values())
        lacks = "Say above which class each outline is." * (not has_classes)
        if self.files.outlines is None:
            lacks = "Open the slide's outlines."
        self.lacking.say(lacks if self.alignment else "", "caution")
        can_save = kept is not None and not kept.study.is_read_only
        self.accept_button.setEnabled(self.transfer is not None and has_classes and can_save)

    def _draw_outlines(self) -> None:
        slide, outlines = self.files.slide, self.files.outlines
        classes, mapped = self.files.classes, self.files.form.mapped
        self._outline_lane.cancel()
        self.slide_image.set_overlay(None)
        if slide and outlines:

            def draw(_: Progress) -> NDArray[np.uint8]:
                from hsiscope.workflows.review.registering import outlines_on_slide

                drawn = outlines_on_slide(slide, outlines, classes, mapped)
                return overlay_rgba(drawn, hatch_unlabelled=False)

            self._outline_lane.run(draw, self.slide_image.set_overlay)

    def _draw(self) -> None:
        alignment, transfer, viewer = self.alignment, self.transfer, self.viewer
        is_marking = self.landmarks.add_button.isChecked()
        # Landmarks go on the specimen itself, so nothing of the slide may cover it then.
        look = self.look.currentText() if alignment and not is_marking else ""
        self.amount.setEnabled(look in _LOOKS[1:])
        self._look_lane.cancel()
        if not self.is_active:
            return
        viewer.probe.pins_on_click = not is_marking
        is_previewed = transfer and look == "Outlines"
        viewer.layers.set_preview(
            Preview(transfer.labels, "From the slide, not saved")
            if transfer and is_previewed
            else None
        )
        if alignment and look in _LOOKS[1:]:
            pair, share = (
                (alignment.match.registrar.cube.picture, alignment.on_cube),
                self.amount.value() / 100,
            )
            squares = 2 + round((1 - share) * _MOST_SQUARES)
            self._look_lane.run(
                lambda _: fade(*pair, share) if look == "Fade" else checkerboard(*pair, squares),
                lambda picture: viewer.set_backdrop(Backdrop(picture, look)),
            )
        else:
            viewer.set_backdrop(None)

    def _accept(self) -> None:
        from hsiscope.workflows.review.registering import NOTE_TOPIC

        def saved() -> None:
            assert transfer
            self.editor.add_note(NOTE_TOPIC, transfer.note)
            self.look.setCurrentIndex(0)
            self._set_transfer(None)
            self.transfer_card.set_done(True)
            self.viewer.layers.show_labels()
            self.session.noted.emit("The outlines are now this scan's labels.")

        if transfer := self.transfer:
            replace_labels(self, self.editor, transfer.labels, transfer.provenance, saved)
