"""Labels that a classifier or a model offers, which are kept only if the user accepts them."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QCheckBox

from hsiscope.core.errors import InputError
from hsiscope.core.labels import LabelImage
from hsiscope.core.progress import Progress
from hsiscope.gui.review.editor import LabelEditor
from hsiscope.gui.review.page import on_other_cube, whole_cube
from hsiscope.gui.session import Session
from hsiscope.gui.widgets import Card, Text, button, row
from hsiscope.histology.masks import Mask
from hsiscope.workflows.review.labelling import fill_unlabelled

if TYPE_CHECKING:
    from hsiscope.spectra.suggesting import QuickClassifier


class SpectralTools(QObject):
    """Reads the cube on show once, for the wand and the quick classifier."""

    ready = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session, self._lane, self._wand_lane = session, session.new_lane(), session.new_lane()
        self.classifier: QuickClassifier | None = None
        self._waiting: Callable[[], None] | None = None
        on_other_cube(session, self._forget)

    def prepare(self) -> None:
        shown = whole_cube(self._session)
        if shown is None or self.classifier or self._lane.is_busy:
            return

        def read(progress: Progress) -> QuickClassifier:
            from hsiscope.spectra.reduction import Overview
            from hsiscope.spectra.suggesting import QuickClassifier

            return QuickClassifier(Overview.of(shown.opened.cube, progress))

        def done(classifier: QuickClassifier) -> None:
            self.classifier, waiting, self._waiting = classifier, self._waiting, None
            self.ready.emit()
            if waiting:
                waiting()

        self._lane.run(read, done)

    def wand(self, pixel: tuple[int, int], tolerance: float, found: Callable[[Mask], None]) -> None:
        if self.classifier is None:
            self._waiting = lambda: self.wand(pixel, tolerance, found)
            self.prepare()
            return
        from hsiscope.spectra.suggesting import similar_region

        overview = self.classifier.overview
        self._wand_lane.run(lambda _: similar_region(overview, pixel, tolerance), found)

    def _forget(self) -> None:
        self.classifier = self._waiting = None
        self._lane.cancel()
        self._wand_lane.cancel()


class SuggestionCard(Card):
    """`suggested` is the quick classifier's latest answer, while its preview is on."""

    changed = Signal()

    def __init__(self, session: Session, editor: LabelEditor, tools: SpectralTools) -> None:
        super().__init__("Fill in the rest")
        self._session, self._editor, self._tools = session, editor, tools
        self._lane = session.new_lane()
        self.suggested: LabelImage | None = None
        self.preview_box, self.status = QCheckBox("Preview from my strokes"), Text()
        self.preview_box.setShortcut("Q")
        self.preview_box.setToolTip("Train a quick classifier after every stroke (Q)")
        self.accept_button = button("Accept", "check", self._accept, "Keep the preview as labels")
        self.prediction_button = button(
            "Accept the model's prediction",
            None,
            self._accept_prediction,
            "Only where there is no label yet. What the model did not assess stays unlabelled",
        )
        self.add(row(self.preview_box, None, self.accept_button), self.status)
        self.add(self.prediction_button)
        for signal in (self.preview_box.toggled, editor.changed, tools.ready):
            signal.connect(self._suggest)
        on_other_cube(session, lambda: self.preview_box.setChecked(False))
        session.shown_changed.connect(self._refresh)
        self._suggest()

    def _suggest(self) -> None:
        kept, classifier = self._editor.open, self._tools.classifier
        self._lane.cancel()
        if not (kept and self.preview_box.isChecked()):
            self._show(None, "")
        elif classifier is None:
            self._show(None, "Reading the cube…")
            self._tools.prepare()
        else:
            labels = kept.history.labels
            self._lane.run(
                lambda _: classifier.suggest(labels),
                lambda found: self._show(found, "Not saved yet. Paint over its mistakes."),
                failed=self._fail,
            )
            self._refresh()

    def _fail(self, error: Exception) -> None:
        self._show(None, str(error) if isinstance(error, InputError) else "")
        if not isinstance(error, InputError):
            self._session.report(error, self._lane)

    def _show(self, suggested: LabelImage | None, status: str) -> None:
        self.suggested = suggested
        self.status.say(status)
        self._refresh()
        self.changed.emit()

    def _refresh(self) -> None:
        shown = self._session.shown
        self.accept_button.setEnabled(self.suggested is not None and not self._lane.is_busy)
        self.prediction_button.setEnabled(shown is not None and shown.prediction is not None)

    def _accept(self) -> None:
        if suggested := self.suggested:
            self.preview_box.setChecked(False)
            self._fill(suggested, "quick classifier")

    def _accept_prediction(self) -> None:
        if (shown := self._session.shown) and shown.prediction:
            self._fill(shown.prediction.labels, f"model {shown.prediction.model_id}")

    def _fill(self, offered: LabelImage, origin: str) -> None:
        if kept := self._editor.open:
            try:
                filled = fill_unlabelled(kept.history.labels, offered)
            except InputError as error:
                self._session.report(error, self)
                return
            self._session.problems.mend(self)
            self._editor.change(filled, kept.history.provenance.after("accepted", origin))
            self.changed.emit()
