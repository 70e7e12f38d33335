"""The classes to label with."""

from collections.abc import Callable
from dataclasses import replace
from typing import override

import numpy as np
from PySide6.QtGui import QColor, QShortcut
from PySide6.QtWidgets import (
    QColorDialog,
    QComboBox,
    QFormLayout,
    QLineEdit,
    QListWidgetItem,
    QWidget,
)

from hsiscope.core.errors import InputError
from hsiscope.core.labels import UNLABELLED, Classes, LabelClass, LabelImage, Role
from hsiscope.core.typehints import choices_of
from hsiscope.gui.dialogs import FormDialog
from hsiscope.gui.review.editor import LabelEditor
from hsiscope.gui.review.page import short_list, swatch
from hsiscope.gui.widgets import Card, button, tool_button
from hsiscope.workflows.review.labelling import with_class

_LONGEST_NAME = 64


class ClassCard(Card):
    def __init__(self, editor: LabelEditor) -> None:
        self.add_button = tool_button("plus", "Add a class", lambda: self._ask(None))
        self.edit_button = tool_button(
            "pencil-outline", "Change its name, role or colour", lambda: self._ask(self.chosen)
        )
        self.remove_button = tool_button(
            "delete-outline", "Remove the class and its labels", lambda: self._remove()
        )
        super().__init__("Classes", None, self.add_button, self.edit_button, self.remove_button)
        self._editor, self.list = editor, short_list("Classes", 4)
        self._classes: Classes = ()
        self.add(self.list)
        self.list.itemDoubleClicked.connect(lambda: self._ask(self.chosen))
        for index in range(9):
            QShortcut(str(index + 1), self, lambda i=index: self._choose(i))
        editor.changed.connect(self._refresh)

    @property
    def chosen(self) -> LabelClass | None:
        return self._classes[self.list.currentRow()] if self._classes else None

    def _choose(self, index: int) -> None:
        if index < len(self._classes):
            self.list.setCurrentRow(index)

    def _refresh(self) -> None:
        kept = self._editor.open
        if kept is None or (classes := kept.history.labels.classes) == self._classes:
            return
        index = self.list.currentRow() if self._classes else len(classes) - 1
        self._classes = classes
        self.list.clear()
        for number, each in enumerate(classes, 1):
            role = "" if each.role == each.name else f" · {each.role}"
            self.list.addItem(QListWidgetItem(swatch(each.colour), f"{number}   {each.name}{role}"))
        self.list.setCurrentRow(min(index, len(classes) - 1))
        self.remove_button.setEnabled(len(classes) > 1)

    def _ask(self, existing: LabelClass | None) -> None:
        kept = self._editor.open

        def apply(made: LabelClass) -> None:
            if kept and kept is self._editor.open:
                others = [each for each in self._classes if each.code != made.code]
                classes = tuple(sorted([*others, made], key=lambda each: each.code))
                self._save(replace(kept.history.labels, classes=classes))
                self._choose(classes.index(made))

        ClassDialog(self, self._classes, existing, apply).open()

    def _remove(self) -> None:
        if (kept := self._editor.open) and (gone := self.chosen):
            labels = kept.history.labels
            codes = np.where(labels.codes == gone.code, UNLABELLED, labels.codes)
            classes = tuple(each for each in self._classes if each != gone)
            self._save(replace(labels, codes=codes, classes=classes))

    def _save(self, labels: LabelImage) -> None:
        if kept := self._editor.open:
            self._editor.change(labels, kept.history.provenance.after("classes"))


class ClassDialog(FormDialog):
    def __init__(
        self,
        parent: QWidget,
        classes: Classes,
        existing: LabelClass | None,
        done: Callable[[LabelClass], None],
    ) -> None:
        super().__init__(parent, "Edit class" if existing else "New class", "Save")
        self._classes, self._existing, self._done = classes, existing, done
        self._colour = existing.colour if existing else None
        self.name, self.role = QLineEdit(existing.name if existing else ""), QComboBox()
        self.name.setMaxLength(_LONGEST_NAME)
        self.role.addItems(choices_of(Role))
        self.role.setCurrentText(existing.role if existing else "other")
        self.role.setToolTip("Malignant classes count as tumor in training and in margins")
        self.colour_button = button("Choose…", None, self._pick_colour)
        if existing:
            self.colour_button.setIcon(swatch(existing.colour))
        else:
            self.name.textEdited.connect(
                lambda text: self.role.setCurrentText(LabelClass.named(1, text).role)
            )
        self.body.addLayout(form := QFormLayout())
        for label, field in (
            ("Name", self.name),
            ("Role", self.role),
            ("Colour", self.colour_button),
        ):
            form.addRow(label, field)
        self.setMinimumWidth(320)
        self.name.setFocus()

    @override
    def apply(self) -> None:
        name, role = " ".join(self.name.text().split()), choices_of(Role)[self.role.currentIndex()]
        taken = {each.name.casefold() for each in self._classes if each != self._existing}
        if not name or name.casefold() in taken:
            raise InputError("Give the class a name that no other has.")
        base = self._existing or with_class(self._classes, name, role)[0][-1]
        self._done(LabelClass(base.code, name, role, self._colour or base.colour))

    def _pick_colour(self) -> None:
        def chosen(colour: QColor) -> None:
            self._colour = (colour.red(), colour.green(), colour.blue())
            self.colour_button.setIcon(swatch(self._colour))

        dialog = QColorDialog(QColor(*self._colour or (255, 255, 255)), self)
        dialog.colorSelected.connect(chosen)
        dialog.open()
