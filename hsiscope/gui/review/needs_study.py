"""Why there is nothing to label yet, and the way to put that right."""

from PySide6.QtWidgets import QFormLayout, QLineEdit, QWidget

from hsiscope.core.progress import Progress
from hsiscope.gui.preferences import default_study
from hsiscope.gui.review.editor import LabelEditor
from hsiscope.gui.review.page import whole_cube
from hsiscope.gui.session import Session
from hsiscope.gui.widgets import Card, FormDialog, Text, button, restyle
from hsiscope.gui.workspace import Shared
from hsiscope.study.entries import ScanEntry, Subject
from hsiscope.study.study import Study
from hsiscope.workflows.viewing import Shown


class NeedsStudyCard(Card):
    """Hidden while the labels on show can be edited."""

    def __init__(self, shared: Shared, editor: LabelEditor) -> None:
        super().__init__("Labels are kept in a study")
        self._session, self._editor, self._why = shared.session, editor, Text()
        self.add_button = button("Add this cube to a study…", None, self._ask)
        restyle(self.add_button, "primary", True)
        self.add(self._why, self.add_button)
        editor.changed.connect(self._refresh)
        self._session.shown_changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        shown, kept = whole_cube(self._session), self._editor.open
        is_loose, why = shown is not None and shown.scan is None, ""
        if shown is None:
            why = "Pick a scan from the study, or open a file."
        elif is_loose:
            why = "There every edit is saved as you make it. The cube's own file is not changed."
        elif kept and kept.study.is_read_only:
            why = "This study is read-only. Copy it to a folder that you can write to."
        self._why.say(why)
        self.add_button.setVisible(is_loose)
        self.setHidden(not why)

    def _ask(self) -> None:
        if shown := self._session.shown:
            AddToStudyDialog(self, self._session, shown).open()


class AddToStudyDialog(FormDialog):
    def __init__(self, parent: QWidget, session: Session, shown: Shown) -> None:
        super().__init__(parent, "Add to a study", "Add")
        self._session, self._shown = session, shown
        simulated, study = shown.opened.cube.info.simulated, session.study
        fits = study and study.simulated in (None, simulated)
        self._folder = study.folder if study and fits else default_study(simulated)
        self.patient, self.specimen = QLineEdit(), QLineEdit()
        self.body.addWidget(Text(f"The cube is copied into the study {self._folder.name}."))
        self.body.addLayout(form := QFormLayout())
        form.addRow("Patient", self.patient)
        form.addRow("Specimen", self.specimen)

    def apply(self) -> None:
        session, shown, folder = self._session, self._shown, self._folder
        subject = Subject(self.patient.text(), self.specimen.text())

        def work(progress: Progress) -> ScanEntry:
            from hsiscope.workflows.importing import import_cube

            study = Study.open_or_create(folder)
            return import_cube(study, shown.path, subject, shown.options, progress=progress)

        def done(scan: ScanEntry) -> None:
            session.open_study(folder)
            if session.shown and session.shown.opened is shown.opened:
                session.open_cube(scan.path)

        session.run_task("Importing", work, done)
