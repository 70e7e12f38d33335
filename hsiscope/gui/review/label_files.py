"""Importing and exporting the labels on show."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, override

from PySide6.QtWidgets import QLineEdit, QWidget

from hsiscope.core.errors import InputError
from hsiscope.core.labels import Classes, LabelImage, parse_classes
from hsiscope.core.progress import Progress
from hsiscope.formats.label_image import read_labels
from hsiscope.gui.dialogs import FormDialog, confirm
from hsiscope.gui.review.class_map import OUTLINE_FILTERS, ClassMapForm
from hsiscope.gui.review.editor import LabelEditor
from hsiscope.gui.review.page import pick_file, save_file
from hsiscope.gui.session import Session
from hsiscope.gui.widgets import Text
from hsiscope.workflows.files.viewing import require_fits
from hsiscope.workflows.review.labelling import IMPORTED, Provenance

if TYPE_CHECKING:
    from hsiscope.formats.outlines import Outlines

_IMPORTS = {
    "Outlines and label images": f"{OUTLINE_FILTERS['Outlines']} *.tif *.tiff *.png *.hdr *.npy"
}
_EXPORTS = {"QuPath GeoJSON": "*.geojson", "Label TIFF": "*.tif", "Label PNG": "*.png"}


def replace_labels(
    parent: QWidget,
    editor: LabelEditor,
    labels: LabelImage,
    provenance: Provenance,
    then: Callable[[], object] = lambda: None,
) -> None:
    """Ask first, if there are labels already."""
    kept = editor.open

    def replace() -> None:
        if kept is editor.open:
            editor.change(labels, provenance)
            then()

    if kept and kept.history.labels.codes.any():
        question = "Replace this scan's labels? The present ones stay in its history."
        confirm(parent, question, "Replace", replace)
    elif kept:
        replace()


def export_labels(parent: QWidget, session: Session, editor: LabelEditor) -> None:
    if not (editor.open and session.shown):
        return
    labels, source = editor.open.history.labels, str(editor.open.history.provenance)
    info = session.shown.opened.cube.info

    def write(path: Path) -> None:
        from hsiscope.workflows.review import annotations

        annotations.export_labels(labels, path, source, info, overwrite=True)

    save_file(parent, session, "the labels", _EXPORTS, write)


class LabelImport:
    """Each step is dropped if another scan has been opened since the first."""

    def __init__(self, parent: QWidget, session: Session, editor: LabelEditor) -> None:
        self._parent, self._session, self._editor = parent, session, editor
        self._lane = session.new_lane()

    def start(self) -> None:
        self._kept = self._editor.open
        pick_file(self._parent, self._session, "Import labels", _IMPORTS, self._read)

    def _read(self, path: Path, classes: Classes | None = None) -> None:
        def read(_: Progress) -> Outlines | LabelImage:
            from hsiscope.histology.outlining import holds_outlines, read_outlines

            return read_outlines(path) if holds_outlines(path) else read_labels(path, classes)

        def failed(error: Exception) -> None:
            if isinstance(error, InputError) and "--classes" in error.option_hint:
                CodesDialog(
                    self._parent, error.without_options, lambda c: self._read(path, c)
                ).open()
            else:
                self._session.report(error, self._lane)

        self._lane.run(read, self._arrived, failed=failed)

    def _arrived(self, found: Outlines | LabelImage) -> None:
        kept, shown = self._kept, self._session.shown
        if not (kept and shown and kept is self._editor.open):
            return
        if isinstance(found, LabelImage):
            try:
                require_fits(found, shown.opened)
            except InputError as error:
                self._session.report(error, self._lane)
            else:
                replace_labels(self._parent, self._editor, found, Provenance((IMPORTED,)))
            return
        from hsiscope.workflows.review.annotations import labels_from_outlines

        shape, classes = (
            kept.history.labels.codes.shape,
            found.classes or kept.history.labels.classes,
        )

        def paint(mapped: dict[str, str | None]) -> None:
            self._lane.run(
                lambda _: labels_from_outlines(found, shape, classes, mapped), self._arrived
            )

        OutlinesDialog(self._parent, found.names, classes, paint).open()


class OutlinesDialog(FormDialog):
    def __init__(
        self,
        parent: QWidget,
        names: list[str],
        classes: Classes,
        done: Callable[[dict[str, str | None]], None],
    ) -> None:
        super().__init__(parent, "Import outlines", "Import")
        self.form, self._done = ClassMapForm(), done
        self.form.ask(names, classes)
        self.body.addWidget(Text("Which class is each name in the file?"))
        self.body.addWidget(self.form)
        self.setMinimumWidth(360)

    @override
    def apply(self) -> None:
        if not any(self.form.mapped.values()):
            raise InputError("Choose a class for at least one name.")
        self._done(self.form.mapped)


class CodesDialog(FormDialog):
    def __init__(self, parent: QWidget, why: str, done: Callable[[Classes], None]) -> None:
        super().__init__(parent, "Name the codes", "Import")
        self.field, self._done = QLineEdit(placeholderText="1=background,2=normal,3=tumor"), done
        self.body.addWidget(Text(why))
        self.body.addWidget(self.field)
        self.setMinimumWidth(420)

    @override
    def apply(self) -> None:
        self._done(parse_classes(self.field.text()))
