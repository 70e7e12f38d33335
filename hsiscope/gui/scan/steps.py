"""The steps before a scan, each a card that keeps up with the bench."""

from datetime import timedelta

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QFormLayout, QLineEdit, QPushButton

from hsiscope.acquisition.devices import Phantom, Piece
from hsiscope.acquisition.protocol import Protocol
from hsiscope.core.errors import HsiscopeError
from hsiscope.core.typehints import choices_of
from hsiscope.core.wavelengths import describe_bands
from hsiscope.gui import theme
from hsiscope.gui.scan.bench import Bench, Task
from hsiscope.gui.scan.live_controls import LiveControls
from hsiscope.gui.scan.rig_actions import RigActions
from hsiscope.gui.session import Session
from hsiscope.gui.widgets import Activity, Card, Text, button, restyle, row, tipped, tool_button
from hsiscope.study.entries import Subject
from hsiscope.workflows.scans.simulating import phantom_for, piece_named_in

_DEMO_IDS = ("Demo 1", "Piece 1")


class TaskActivity(Activity):
    """Stands in place of the button that starts one of the bench's tasks, while it runs."""

    def __init__(self, bench: Bench, task: Task, starter: QPushButton) -> None:
        super().__init__()
        self._bench, self._task, self._starter = bench, task, starter
        self.cancelled.connect(bench.cancel)
        bench.changed.connect(self._refresh)
        bench.progressed.connect(self.show_progress)

    def show_progress(self, step: str, fraction: float) -> None:
        if self._bench.task == self._task:
            self.report(step, fraction)

    def _refresh(self) -> None:
        is_running = self._bench.task == self._task
        self._starter.setVisible(not is_running)
        if not is_running:
            self.hide()
        elif self.isHidden():
            self.report("Starting")


class RigCard(Card):
    def __init__(self, bench: Bench, actions: RigActions) -> None:
        self.reconnect_button = tool_button("refresh", "Reconnect the rig", bench.reconnect)
        self.protocol_button = tool_button("tune", "Sweep settings", actions.edit_protocol)
        self.set_up_button = tool_button("cog-outline", "Set up the rig", actions.edit_rig)
        super().__init__("Rig", 1, self.reconnect_button, self.protocol_button, self.set_up_button)
        self._bench = bench
        self.text, self.problem = Text(), Text()
        self.no_scale = Text("Its pixel size is unknown, so its scans get no margins.", "caution")
        self.measure_button = button(
            "Measure pixel size…", "ruler", actions.measure_pixel_size, "From a picture of a ruler"
        )
        self.add(self.text, self.problem, self.no_scale, self.measure_button)
        bench.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        bench = self._bench
        name = bench.settings.name if bench.settings else "No rig"
        state = "connecting…" if bench.task == "connecting" else "not connected"
        self.text.say(f"{name}: {_describe(bench.protocol) if bench.connected else state}")
        if bench.connected and bench.last_fault and not bench.problem:
            self.problem.say(f"Reconnected after this fault: {bench.last_fault}", "caution")
        else:
            self.problem.say(bench.problem, "danger")
        lacks_scale = bool(bench.readiness and bench.readiness.planned.pixel_size_um is None)
        for widget in (self.no_scale, self.measure_button):
            widget.setVisible(lacks_scale)
        colour = theme.CAUTION if bench.problem and not bench.connected else theme.TEXT
        self.reconnect_button.setIcon(theme.icon("refresh", colour))
        for each in (self.set_up_button, self.protocol_button, self.measure_button):
            each.setEnabled(bench.task is None)
        self.set_done(bench.readiness is not None)


class ReferenceCard(Card):
    def __init__(self, session: Session, bench: Bench) -> None:
        super().__init__("References", 2)
        self._session, self._bench = session, bench
        self.text = Text()
        self.button = button(
            "Capture white and dark", None, self._capture, "Takes and checks both (F4)"
        )
        self.button.setShortcut("F4")
        self.add(self.text, self.button, TaskActivity(bench, "references", self.button))
        bench.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        readiness, settings = self._bench.readiness, self._bench.settings
        if readiness and readiness.references and settings:
            taken_at = readiness.references.taken_at.astimezone()
            until = taken_at + timedelta(hours=settings.reference_lifetime_h)
            day = "" if until.date() == taken_at.date() else f" on {until:%d %b}"
            self.text.say(f"Taken at {taken_at:%H:%M}, good until {until:%H:%M}{day}.")
        elif readiness and readiness.reason:
            self.text.say(readiness.reason, "caution")
        else:
            self.text.say("They turn the camera's counts into reflectance.")
        self.button.setEnabled(self._bench.is_free and readiness is not None)
        restyle(self.button, "primary", not self._bench.has_references)
        self.set_done(self._bench.has_references)

    def _capture(self) -> None:
        folder = self._bench.study_folder
        self._bench.run(
            "references",
            "references",
            *(folder, self._bench.protocol),
            event=self._session.frame_arrived.emit,
            done=lambda _: self._after_references(),
            failed=lambda _: self._session.show(None),
        )
        self._session.show(None)

    def _after_references(self) -> None:
        self._session.show(None)
        self._session.open_study(self._bench.study_folder)
        self._session.noted.emit("The white and dark passed their checks.")


class SpecimenCard(Card):
    changed = Signal()

    def __init__(self, session: Session, bench: Bench) -> None:
        super().__init__("Specimen", 3)
        self._bench = bench
        self.patient, self.specimen = (QLineEdit(placeholderText="id") for _ in range(2))
        self.face = tipped(QLineEdit("1"), "Which face or cut section is up")
        self.face.setMaximumWidth(64)
        self.piece = tipped(QComboBox(), "What the simulator puts under the camera")
        for piece in choices_of(Piece):
            self.piece.addItem(
                f"{piece.capitalize()} piece" if piece != "resection" else "Resection", piece
            )
        self.piece.setCurrentIndex(self.piece.findData("margin"))
        self._form = QFormLayout()
        self._form.setVerticalSpacing(4)
        self._form.addRow("Patient", self.patient)
        self._form.addRow("Specimen", row(self.specimen, Text("Face", wrap=False), self.face))
        self._form.addRow("Phantom", self.piece)
        self.live = LiveControls(session, bench, self.phantom)
        self.add(self._form, self.live)
        for field in (self.patient, self.specimen, self.face):
            field.setMaxLength(64)
            field.textChanged.connect(self._refresh)
        self.specimen.textChanged.connect(self._offer_named_piece)
        bench.changed.connect(self._refresh)
        self._refresh()

    def subject(self) -> Subject | None:
        """None until every id has been given."""
        try:
            return Subject(self.patient.text(), self.specimen.text(), self.face.text())
        except HsiscopeError:
            return None

    def phantom(self) -> Phantom:
        return phantom_for(self.subject() or Subject(*_DEMO_IDS), self.piece.currentData())

    def _refresh(self) -> None:
        connected = self._bench.connected
        self._form.setRowVisible(self.piece, bool(connected and connected.has_stage))
        if connected:
            self._offer_demo_ids(connected.has_stage)
        for field in (self.patient, self.specimen, self.face, self.piece):
            field.setEnabled(self._bench.task != "scan")
        self.set_done(self.subject() is not None)
        self.changed.emit()

    def _offer_named_piece(self, specimen: str) -> None:
        if piece := piece_named_in(specimen):
            self.piece.setCurrentIndex(self.piece.findData(piece))

    def _offer_demo_ids(self, has_stage: bool) -> None:
        """A newcomer need type nothing, but a real specimen never gets a made-up id."""
        for field, demo in zip((self.patient, self.specimen), _DEMO_IDS, strict=True):
            if not field.isModified() and field.text() in ("", demo):
                field.blockSignals(True)
                field.setText(demo if has_stage else "")
                field.blockSignals(False)


def _describe(protocol: Protocol) -> str:
    parts = [describe_bands(protocol.wavelengths_nm)]
    parts += [f"{protocol.exposure_ms} ms"] * bool(protocol.exposure_ms)
    parts += [f"binned\u00a0{protocol.binning}×{protocol.binning}"] * (protocol.binning > 1)
    parts += ["part of the field"] * bool(protocol.region)
    parts += [f"{protocol.frames} frames"] * (protocol.frames > 1)
    return ", ".join(parts)
