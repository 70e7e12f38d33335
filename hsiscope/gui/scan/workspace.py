"""The technician's steps: rig, references, specimen, scan."""

from dataclasses import astuple, replace
from datetime import timedelta
from typing import get_args

from PySide6.QtWidgets import QComboBox, QFormLayout, QLineEdit, QMenuBar, QMessageBox

from hsiscope.acquisition.devices import Phantom, Piece
from hsiscope.acquisition.protocol import Protocol
from hsiscope.core.errors import HsiscopeError
from hsiscope.core.wavelengths import describe_bands
from hsiscope.gui import theme
from hsiscope.gui.model_picker import ModelPicker
from hsiscope.gui.normal_picker import NormalPicker
from hsiscope.gui.scan.bench import Bench
from hsiscope.gui.scan.live_controls import LiveControls
from hsiscope.gui.scan.rig_actions import RigActions
from hsiscope.gui.scan.scan_run import ScanRun
from hsiscope.gui.widgets import (
    Activity,
    Card,
    Text,
    Tone,
    button,
    confirm,
    restyle,
    row,
    tipped,
    tool_button,
)
from hsiscope.gui.worker_client import ignore
from hsiscope.gui.workspace import Shared, Workspace
from hsiscope.study.entries import ScanEntry, Subject, id_key
from hsiscope.workflows.scans.simulating import phantom_for

_DEMO_IDS = ("Demo 1", "Piece 1")
_QUALITY_TONES: dict[str, Tone] = {"good": "good", "doubtful": "caution", "bad": "danger"}


class ScanWorkspace(Workspace):
    title = "Scan"
    icon_name = "camera-iris"

    def __init__(self, shared: Shared) -> None:
        super().__init__(shared)
        self.bench = Bench(self.session)
        self.rig_actions = RigActions(self, self.session, self.bench)
        self._runs = 0
        self._prompt: QMessageBox | None = None
        for card in (
            self._rig_card(),
            self._reference_card(),
            self._specimen_card(),
            self._scan_card(),
        ):
            self.steps.addWidget(card)
        self.bench.changed.connect(self._refresh)
        self.bench.progressed.connect(self._show_progress)
        self.bench.worker.asked.connect(self._ask_operator)
        self.model.changed.connect(self._refresh)
        self._refresh()

    def add_menus(self, bar: QMenuBar) -> None:
        bar.addMenu(self.rig_actions.menu)

    def start(self) -> None:
        self.bench.start()

    def set_active(self, is_active: bool) -> None:
        if not is_active and self.bench.task == "live":
            self.bench.cancel()

    def cancel(self) -> None:
        self.bench.cancel()

    def unfinished_work(self) -> str | None:
        if self._runs:
            return "A scan"
        connected = self.bench.connected
        if self.bench.task == "live" and connected and connected.has_manual_shutter:
            return "Live view, with the manual shutter open,"
        return "Capturing references" if self.bench.task == "references" else None

    def shut_down(self) -> None:
        self.bench.worker.shut_down()

    def _rig_card(self) -> Card:
        actions = self.rig_actions
        self.reconnect_button = tool_button("refresh", "Reconnect the rig", self.bench.reconnect)
        self.rig_button = tool_button("cog-outline", "Set up the rig", actions.edit_rig)
        self.protocol_button = tool_button("tune", "Sweep settings", actions.edit_protocol)
        self.rig_card = Card("Rig", 1, self.reconnect_button, self.protocol_button, self.rig_button)
        self.rig_text, self.rig_problem = Text(), Text()
        self.rig_card.add(self.rig_text, self.rig_problem)
        return self.rig_card

    def _reference_card(self) -> Card:
        self.reference_card, self.reference_text = Card("References", 2), Text()
        self.references_button = button(
            "Capture white and dark", None, self._capture, "Takes and checks both (F4)"
        )
        self.references_button.setShortcut("F4")
        self.reference_activity = Activity()
        self.reference_activity.cancelled.connect(self.bench.cancel)
        self.reference_card.add(
            self.reference_text, self.references_button, self.reference_activity
        )
        return self.reference_card

    def _specimen_card(self) -> Card:
        self.specimen_card = Card("Specimen", 3)
        self.patient, self.specimen = (QLineEdit(placeholderText="id") for _ in range(2))
        self.face = tipped(QLineEdit("1"), "Which face or cut section is up")
        self.face.setMaximumWidth(64)
        self.piece = tipped(QComboBox(), "What the simulator puts under the camera")
        for piece in get_args(Piece):
            self.piece.addItem(
                f"{piece.capitalize()} piece" if piece != "resection" else "Resection", piece
            )
        self.piece.setCurrentIndex(self.piece.findData("margin"))
        self._form = QFormLayout()
        self._form.setVerticalSpacing(4)
        self._form.addRow("Patient", self.patient)
        self._form.addRow("Specimen", row(self.specimen, Text("Face", wrap=False), self.face))
        self._form.addRow("Phantom", self.piece)
        self.live = LiveControls(self.session, self.bench, self._phantom)
        self.specimen_card.add(self._form, self.live)
        for field in (self.patient, self.specimen, self.face):
            field.setMaxLength(64)
            field.textChanged.connect(self._refresh)
        return self.specimen_card

    def _scan_card(self) -> Card:
        self.picker = ModelPicker(self.model)
        self.normal = NormalPicker(self.session, self.model, self.patient.text)
        self.patient.textChanged.connect(self.normal.refresh)
        self.scan_card = Card("Scan", 4, self.picker.menu_button)
        self.scan_button = button("Scan", None, self._confirm_scan, "Sweep the specimen (F5)")
        self.scan_button.setObjectName("large")
        self.scan_button.setShortcut("F5")
        self.scan_activity = Activity()
        self.scan_activity.cancelled.connect(self.bench.cancel)
        self.model_problem, self.result = Text(), Text()
        self.result.hide()
        self.scan_card.add(
            self.picker,
            self.normal,
            self.model_problem,
            self.scan_button,
            self.scan_activity,
            self.result,
        )
        return self.scan_card

    def _refresh(self) -> None:
        bench = self.bench
        is_free = bench.task in (None, "live")
        has_stage = bool(bench.connected and bench.connected.has_stage)
        references = bench.readiness.references if bench.readiness else None
        self._describe_rig()
        self._describe_references()
        self._form.setRowVisible(self.piece, has_stage)
        if bench.connected:
            self._offer_demo_ids(has_stage)
        has_ids = self._subject() is not None
        unfit = self._why_no_overlay() if bench.readiness and not self.model.is_loading else None
        self.model_problem.say(f"No overlay. {unfit}" if unfit else "", "caution")
        self.references_button.setEnabled(is_free and bench.readiness is not None)
        self.scan_button.setEnabled(is_free and references is not None and has_ids)
        for widget in (self.rig_button, self.protocol_button):
            widget.setEnabled(bench.task is None)
        for field in (
            self.patient,
            self.specimen,
            self.face,
            self.piece,
            self.picker.menu_button,
            self.normal,
        ):
            field.setEnabled(bench.task != "scan")
        restyle(self.references_button, "primary", references is None)
        restyle(self.scan_button, "primary", references is not None)
        self.rig_card.set_done(bench.readiness is not None)
        self.reference_card.set_done(references is not None)
        self.specimen_card.set_done(has_ids)
        for task, starter, activity in (
            ("references", self.references_button, self.reference_activity),
            ("scan", self.scan_button, self.scan_activity),
        ):
            starter.setVisible(bench.task != task)
            if bench.task != task:
                activity.hide()
            elif activity.isHidden():
                activity.report("Starting")
        if self._prompt and bench.task is None:
            self._prompt.close()

    def _describe_rig(self) -> None:
        bench = self.bench
        name = bench.settings.name if bench.settings else "No rig"
        state = "connecting…" if bench.task == "connecting" else "not connected"
        self.rig_text.say(f"{name}: {_describe(bench.protocol) if bench.connected else state}")
        self.rig_problem.say(bench.problem, "danger")
        colour = theme.CAUTION if bench.problem else theme.TEXT
        self.reconnect_button.setIcon(theme.icon("refresh", colour))

    def _describe_references(self) -> None:
        readiness, settings = self.bench.readiness, self.bench.settings
        if readiness and readiness.references and settings:
            taken_at = readiness.references.taken_at.astimezone()
            until = taken_at + timedelta(hours=settings.reference_lifetime_h)
            day = "" if until.date() == taken_at.date() else f" on {until:%d %b}"
            self.reference_text.say(f"Taken at {taken_at:%H:%M}, good until {until:%H:%M}{day}.")
        elif readiness and readiness.reason:
            self.reference_text.say(readiness.reason, "caution")
        else:
            self.reference_text.say("They turn the camera's counts into reflectance.")

    def _offer_demo_ids(self, has_stage: bool) -> None:
        """A newcomer need type nothing, but a real specimen never gets a made-up id."""
        for field, demo in zip((self.patient, self.specimen), _DEMO_IDS, strict=True):
            if not field.isModified() and field.text() in ("", demo):
                field.blockSignals(True)
                field.setText(demo if has_stage else "")
                field.blockSignals(False)

    def _subject(self) -> Subject | None:
        try:
            return Subject(self.patient.text(), self.specimen.text(), self.face.text())
        except HsiscopeError:
            return None

    def _phantom(self) -> Phantom:
        return phantom_for(self._subject() or Subject(*_DEMO_IDS), self.piece.currentData())

    def _why_no_overlay(self) -> str | None:
        assert self.bench.readiness
        planned = replace(self.bench.readiness.planned, kind="reflectance")
        return self.model.why_unfit(planned, len(self.bench.protocol.wavelengths_nm))

    def _capture(self) -> None:
        folder = self.bench.study_folder
        self.bench.run(
            "references",
            "references",
            *(folder, self.bench.protocol),
            event=self.session.frame_arrived.emit,
            done=lambda _: self._after_references(),
            failed=lambda _: self.session.show(None),
        )
        self.session.show(None)

    def _after_references(self) -> None:
        self.session.show(None)
        self.session.open_study(self.bench.study_folder)
        self.session.noted.emit("The white and dark passed their checks.")

    def _confirm_scan(self) -> None:
        subject = self._subject()
        if subject is None or self.bench.readiness is None:
            return
        ids = f"Patient:  {subject.patient}\nSpecimen:  {subject.specimen}\nFace:  {subject.face}"
        unfit = self._why_no_overlay()
        parts = ["Is this what lies under the camera?", ids]
        if earlier := [each for each in self.session.scans if _is_same(each.subject, subject)]:
            when = f"{earlier[-1].taken_at.astimezone():%d %b at %H:%M}"
            parts.append(f"This face was already scanned on {when}. Both scans will be kept.")
        parts += [f"There will be no overlay. {unfit}"] * bool(unfit)
        self.bench.worker.submit("place", self._phantom(), failed=ignore)  # the scan tries again
        confirm(self, "\n\n".join(parts), "Yes, scan", lambda: self._scan(subject))

    def _scan(self, subject: Subject) -> None:
        if self.bench.readiness is None:
            return
        run = ScanRun(self.session, self.bench, self.model, self._why_no_overlay() is None)
        run.progressed.connect(self._show_progress)
        run.ended.connect(self._show_result)
        self._runs += 1
        self.result.say("")
        run.start(subject, self._phantom())

    def _show_progress(self, step: str, fraction: float) -> None:
        if self.bench.task == "references":
            self.reference_activity.report(step, fraction)
        elif self.bench.task == "scan":
            self.scan_activity.report(step, fraction)

    def _show_result(self, scan: ScanEntry | None) -> None:
        self._runs -= 1
        if scan is None or self._runs:
            return
        whose = scan.subject.describe()
        if not scan.complete:
            kept = f"{scan.bands} of {scan.planned_bands} bands"
            self.result.say(f"{whose}: kept {kept} as an incomplete scan.", "caution")
        elif scan.quality:
            text = " ".join(
                [f"Saved {whose}. Quality: {scan.quality.verdict}.", *scan.quality.problems]
            )
            self.result.say(text, _QUALITY_TONES[scan.quality.verdict])
        else:
            self.result.say(f"Saved {whose}.")

    def _ask_operator(self, instruction: str) -> None:
        def answered(yes: bool) -> None:
            self._prompt = None
            self.bench.worker.answer(yes)

        parent = self.rig_actions.dialog or self
        self._prompt = confirm(
            parent, instruction, "Done", lambda: answered(True), lambda: answered(False)
        )


def _is_same(one: Subject, other: Subject) -> bool:
    return [*map(id_key, astuple(one))] == [*map(id_key, astuple(other))]


def _describe(protocol: Protocol) -> str:
    parts = [describe_bands(protocol.wavelengths_nm)]
    parts += [f"{protocol.exposure_ms} ms"] * bool(protocol.exposure_ms)
    parts += [f"binned\u00a0{protocol.binning}×{protocol.binning}"] * (protocol.binning > 1)
    parts += ["part of the field"] * bool(protocol.region)
    parts += [f"{protocol.frames} frames"] * (protocol.frames > 1)
    return ", ".join(parts)
