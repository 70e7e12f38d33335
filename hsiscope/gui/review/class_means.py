"""The mean spectrum of each labelled class: in the scans on show, and over the study."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QWidget

from hsiscope.core.progress import Progress
from hsiscope.gui.review.compare import CompareCard
from hsiscope.gui.review.page import whole_cube
from hsiscope.gui.session import Session
from hsiscope.gui.widgets import Activity, Text, column, row, tipped
from hsiscope.spectra.views import Curve
from hsiscope.study.study import Study
from hsiscope.workflows.files.viewing import Shown


class ClassMeans(QWidget):
    changed = Signal()

    def __init__(self, session: Session, compare: CompareCard) -> None:
        super().__init__()
        self._session, self._compare, self._lane = session, compare, session.new_lane()
        self._is_active = False
        # Each source's curves, under a key that changes when they would.
        self._found: dict[object, list[Curve]] = {}
        self._wanted: list[object] = []
        self.scan_box = tipped(QCheckBox("Scan"), "Mean and SD over each class's pixels")
        self.study_box = tipped(QCheckBox("Study"), "Mean and SD over the study's patients")
        self.activity = Activity()
        choices = row(Text("Class means", wrap=False), None, self.scan_box, self.study_box)
        self.setLayout(column(choices, self.activity))
        self.activity.cancelled.connect(self._give_up)
        boxes = (self.scan_box.toggled, self.study_box.toggled)
        for signal in (*boxes, session.shown_changed, session.study_changed, compare.changed):
            signal.connect(self._refresh)

    @property
    def curves(self) -> list[Curve]:
        return [curve for key in self._wanted for curve in self._found.get(key, ())]

    def set_active(self, is_active: bool) -> None:
        self._is_active = is_active
        self._refresh()

    def _sources(self) -> dict[object, Callable[[Progress], list[Curve]]]:
        shown, other, study = whole_cube(self._session), self._compare.other, self._session.study
        self.scan_box.setEnabled(any(each and each.labels for each in (shown, other)))
        self.study_box.setEnabled(any(each.labels for each in self._session.scans))
        sources: dict[object, Callable[[Progress], list[Curve]]] = {}
        if self.scan_box.isChecked():
            for each in filter(None, (shown, other)):
                sources[each.opened.cube, each.labels] = partial(_of_scan, each, each is other)
        if study and self.study_box.isChecked() and self.study_box.isEnabled():
            labelled = tuple((each.labels, each.subject) for each in self._session.scans)
            sources[labelled] = partial(_of_study, study)
        return sources

    def _refresh(self) -> None:
        if not self._is_active:
            self._lane.cancel()
            self._wanted = []
        elif list(sources := self._sources()) != self._wanted:
            self._wanted = list(sources)
            self._found = {key: self._found[key] for key in sources if key in self._found}
            self._work_through(sources)

    def _work_through(self, sources: dict[object, Callable[[Progress], list[Curve]]]) -> None:
        self._lane.cancel()
        self.activity.hide()
        for key in [key for key in sources if key not in self._found][:1]:

            def done(curves: list[Curve], key: object = key) -> None:
                self._found[key] = curves
                self._work_through(sources)

            self._lane.run(
                sources[key], done, lambda _, f: self.activity.report("Averaging", f), self._fail
            )
        self.changed.emit()

    def _fail(self, error: Exception) -> None:
        self._give_up()
        self._session.report(error, self._lane)

    def _give_up(self) -> None:
        (self.study_box if self.study_box.isChecked() else self.scan_box).setChecked(False)


def _of_scan(shown: Shown, is_second: bool, progress: Progress) -> list[Curve]:
    from hsiscope.workflows.review.curves import class_curves

    curves = class_curves(shown.opened.cube, shown.labels, progress) if shown.labels else []
    return [
        replace(c, name=f"{c.name}, second scan", line="dotted") if is_second else c for c in curves
    ]


def _of_study(study: Study, progress: Progress) -> list[Curve]:
    from hsiscope.workflows.review.curves import study_curves

    return study_curves(study, progress)
