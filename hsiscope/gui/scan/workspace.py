"""The technician's steps: rig, references, specimen, scan."""

from dataclasses import astuple, replace
from typing import override

from PySide6.QtWidgets import QMenuBar, QMessageBox

from hsiscope.gui.dialogs import confirm
from hsiscope.gui.model_picker import ModelPicker
from hsiscope.gui.normal_picker import NormalPicker
from hsiscope.gui.scan.bench import Bench
from hsiscope.gui.scan.rig_actions import RigActions
from hsiscope.gui.scan.scan_run import ScanRun
from hsiscope.gui.scan.steps import ReferenceCard, RigCard, SpecimenCard, TaskActivity
from hsiscope.gui.widgets import Card, Text, Tone, button, restyle
from hsiscope.gui.worker_client import ignore
from hsiscope.gui.workspace import Shared, Workspace
from hsiscope.study.entries import ScanEntry, Subject, id_key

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
        self.rig = RigCard(self.bench, self.rig_actions)
        self.references = ReferenceCard(self.session, self.bench)
        self.specimen = SpecimenCard(self.session, self.bench)
        for card in (self.rig, self.references, self.specimen, self._scan_card()):
            self.steps.addWidget(card)
        for signal in (self.bench.changed, self.specimen.changed, self.model.changed):
            signal.connect(self._refresh)
        self.bench.worker.asked.connect(self._ask_operator)
        self._refresh()

    @override
    def add_menus(self, bar: QMenuBar) -> None:
        bar.addMenu(self.rig_actions.menu)

    @override
    def start(self) -> None:
        self.bench.start()

    @override
    def set_active(self, is_active: bool) -> None:
        if not is_active and self.bench.task == "live":
            self.bench.cancel()

    @override
    def cancel(self) -> None:
        self.bench.cancel()

    @override
    def unfinished_work(self) -> str | None:
        if self._runs:
            return "A scan"
        connected = self.bench.connected
        if self.bench.task == "live" and connected and connected.has_manual_shutter:
            return "Live view, with the manual shutter open,"
        return "Capturing references" if self.bench.task == "references" else None

    @override
    def shut_down(self) -> None:
        self.bench.worker.shut_down()

    def _scan_card(self) -> Card:
        self.picker = ModelPicker(self.model)
        self.normal = NormalPicker(self.session, self.model, self.specimen.patient.text)
        self.specimen.patient.textChanged.connect(self.normal.refresh)
        self.scan_button = button("Scan", None, self._confirm_scan, "Sweep the specimen (F5)")
        self.scan_button.setObjectName("large")
        self.scan_button.setShortcut("F5")
        self.activity = TaskActivity(self.bench, "scan", self.scan_button)
        self.model_problem, self.result = Text(), Text()
        self.result.hide()
        card = Card("Scan", 4, self.picker.menu_button)
        card.add(self.picker, self.normal, self.model_problem)
        card.add(self.scan_button, self.activity, self.result)
        return card

    def _refresh(self) -> None:
        bench, has_ids = self.bench, self.specimen.subject() is not None
        unfit = self._why_no_overlay() if bench.readiness and not self.model.is_loading else None
        self.model_problem.say(f"No overlay. {unfit}" if unfit else "", "caution")
        self.scan_button.setEnabled(bench.is_free and bench.has_references and has_ids)
        restyle(self.scan_button, "primary", bench.has_references)
        for each in (self.picker.menu_button, self.normal):
            each.setEnabled(bench.task != "scan")
        if self._prompt and bench.task is None:
            self._prompt.close()

    def _why_no_overlay(self) -> str | None:
        assert self.bench.readiness
        planned = replace(self.bench.readiness.planned, kind="reflectance")
        return self.model.why_unfit(planned, len(self.bench.protocol.wavelengths_nm))

    def _confirm_scan(self) -> None:
        subject = self.specimen.subject()
        if subject is None or self.bench.readiness is None:
            return
        ids = f"Patient:  {subject.patient}\nSpecimen:  {subject.specimen}\nFace:  {subject.face}"
        unfit = self._why_no_overlay()
        parts = ["Is this what lies under the camera?", ids]
        whole = (each for each in self.session.scans if each.complete)
        if earlier := [each for each in whole if _is_same(each.subject, subject)]:
            when = f"{earlier[-1].taken_at.astimezone():%d %b at %H:%M}"
            parts.append(f"This face was already scanned on {when}. Both scans will be kept.")
        parts += [f"There will be no overlay. {unfit}"] * bool(unfit)
        # Should this fail, the scan tries again and says why.
        self.bench.worker.submit("place", self.specimen.phantom(), failed=ignore)
        confirm(self, "\n\n".join(parts), "Yes, scan", lambda: self._scan(subject))

    def _scan(self, subject: Subject) -> None:
        if self.bench.readiness is None:
            return
        run = ScanRun(self.session, self.bench, self.model, self._why_no_overlay() is None)
        run.progressed.connect(self.activity.show_progress)
        run.ended.connect(self._show_result)
        self._runs += 1
        self.result.say("")
        run.start(subject, self.specimen.phantom())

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
