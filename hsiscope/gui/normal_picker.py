"""Choosing which of a patient's scans is their known-normal tissue."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QWidget

from hsiscope.gui.active_model import ActiveModel
from hsiscope.gui.session import Session
from hsiscope.gui.widgets import Text, choice, row
from hsiscope.study.entries import id_key
from hsiscope.workflows.files.opening import OpenOptions

_TIP = "Tissue of this patient that is known to be normal, for the model to compare with"


class NormalPicker(QWidget):
    """Offers only the scans of `patient()`. Call `refresh` when that changes."""

    def __init__(self, session: Session, model: ActiveModel, patient: Callable[[], str]) -> None:
        super().__init__()
        self._session, self._model, self._patient = session, model, patient
        self.choice = choice(_TIP)
        self.setLayout(row(Text("Own normal", wrap=False), self.choice, stretch=self.choice))
        self.choice.activated.connect(self._choose)
        session.study_changed.connect(self.refresh)
        model.changed.connect(self.refresh)
        self.refresh()

    def refresh(self) -> None:
        model, patient = self._model, self._patient()
        normal = model.normal_for(patient) if patient else None
        self.choice.clear()
        self.choice.addItem("none", None)
        for scan in reversed(self._session.scans):
            if scan.complete and id_key(scan.subject.patient) == id_key(patient):
                when = f"{scan.taken_at.astimezone():%H:%M}"
                self.choice.addItem(f"{scan.subject.specimen}, {when}", str(scan.path))
        if normal and normal.is_marked:
            self.choice.addItem("the marked region", "")
        if normal:
            self.choice.setCurrentIndex(
                self.choice.findData("" if normal.is_marked else str(normal.path))
            )
        self.setVisible(bool(model.card and model.card.takes_normal) and self.choice.count() > 1)

    def _choose(self) -> None:
        path = self.choice.currentData()
        if path is None:
            self._model.drop_normal()
        elif path:
            self._model.use_normal(Path(path), OpenOptions())
