"""The surgeon's result: orient, measure, review, then show and report."""

from collections.abc import Callable
from datetime import datetime
from importlib import import_module
from pathlib import Path
from typing import override

from hsiscope.core.progress import Progress
from hsiscope.gui.margins.measure_card import MeasureCard
from hsiscope.gui.margins.orientation_card import OrientationCard
from hsiscope.gui.margins.panel import MarginPanel
from hsiscope.gui.margins.pathologist_card import PathologistCard
from hsiscope.gui.margins.printing import PrintDialog
from hsiscope.gui.margins.state import MarginState
from hsiscope.gui.margins.surgeon_display import SurgeonDisplay
from hsiscope.gui.margins.tools import Tools
from hsiscope.gui.preferences import documents_folder
from hsiscope.gui.widgets import Card, button, restyle, row, tool_button
from hsiscope.gui.worker_client import ignore
from hsiscope.gui.workspace import Shared, Workspace
from hsiscope.workflows.margins.reporting import report_name, save_in_own_process, write_report


class MarginsWorkspace(Workspace):
    title = "Margins"
    icon_name = "ruler-square-compass"

    def __init__(self, shared: Shared) -> None:
        super().__init__(shared)
        self.state = MarginState(self.session)
        self.centre = self.panel = MarginPanel(is_large=False)
        self.display = SurgeonDisplay(self.session, self.state)
        self.tools = Tools(self.panel)
        self.report_path: Path | None = None
        self.orientation_card = OrientationCard(self.state, self.tools)
        self.measure_card = MeasureCard(self.state)
        self.pathologist_card = PathologistCard(self.state, self.tools)
        for card in (self.orientation_card, self.measure_card, self.pathologist_card):
            self.steps.addWidget(card)
        self.steps.addWidget(self._output_card())
        self.steps.addWidget(self.measure_card.figures_card)
        self.state.left.connect(self._forget)
        self.state.changed.connect(self._refresh)
        self.model.changed.connect(self._refresh)
        self.session.camera_busy_changed.connect(self._refresh)
        self._refresh()

    @override
    def start(self) -> None:
        # So that the first scan's margin does not wait for it.
        self.session.new_lane().run(lambda _: import_module("scipy.spatial"), lambda _: None)

    @override
    def set_active(self, is_active: bool) -> None:
        self.tools.put_down()
        self.state.set_watched(is_active)

    @override
    def cancel(self) -> None:
        self.tools.put_down()
        self.panel.ruler_button.setChecked(False)

    @override
    def unfinished_work(self) -> str | None:
        return "A correction that is not saved" if self.state.has_drafts else None

    @override
    def shut_down(self) -> None:
        self.state.flush()
        self.display.close()
        self.display.deleteLater()

    def _output_card(self) -> Card:
        self.open_button = tool_button("open-in-new", "Open the report's PDF", self._open_report)
        self.assess_button = button("Assess this scan", "play", self.model.assess_shown)
        self.display_button = button(
            "Full screen",
            None,
            lambda: self.display.present(self),
            "Show the surgeon this result and then each new scan, on a second monitor if there "
            "is one (F11)",
        )
        self.display_button.setShortcut("F11")
        restyle(self.display_button, "primary", True)
        self.report_button = button(
            "Report", None, self._report, "Write a PDF, PNG and JSON, with ids (Ctrl+R)"
        )
        self.report_button.setShortcut("Ctrl+R")
        self.print_button = button(
            "Print…", None, self._print, "Write the report, and print it (Ctrl+P)"
        )
        self.print_button.setShortcut("Ctrl+P")
        self.measure_card.add(self.assess_button)
        card = Card("For the surgeon", 4, self.open_button)
        card.add(row(self.display_button, self.report_button, self.print_button))
        return card

    def _forget(self) -> None:
        self.tools.put_down()
        self.report_path = None

    def _refresh(self) -> None:
        sheet, shown = self.state.sheet, self.session.shown
        if self.session.is_camera_busy:
            placeholder = "The margins will show when the scan is done."
        else:
            placeholder = (
                "Measuring…" if shown else "Scan a specimen, or choose a scan on the left."
            )
        self.panel.show_sheet(sheet, placeholder)
        for each in (self.report_button, self.print_button):
            each.setEnabled(bool(sheet and sheet.images) and not self.state.notes.has_draft)
        self.open_button.setEnabled(self.report_path is not None)
        source = sheet.case.source if sheet else None
        self.assess_button.setVisible(bool(source and source.is_complete and not source.prediction))
        self.assess_button.setEnabled(self.model.card is not None and not self.model.is_assessing)

    def _print(self) -> None:
        # Always a new report, so that what is on paper is both up to date and on record.
        self._report(lambda pdf: PrintDialog(self, self.session, pdf.with_suffix(".png")).ask())

    def _report(self, then: Callable[[Path], None] = ignore) -> None:
        sheet = self.state.sheet
        assert sheet

        def work(progress: Progress) -> Path:
            self.state.flush()
            name = f"{report_name(sheet.case.source)}_{datetime.now():%Y%m%d-%H%M%S}.pdf"
            pdf = documents_folder() / "Reports" / name
            return write_report(
                sheet.case, pdf, sheet.picture, progress=progress, save=save_in_own_process
            )

        def done(pdf: Path) -> None:
            self.session.noted.emit(f"Wrote {pdf}")
            if self.state.sheet and self.state.sheet.case.source is sheet.case.source:
                self.report_path = pdf
                self._refresh()
            then(pdf)

        self.session.run_task("Writing the report", work, done)

    def _open_report(self) -> None:
        if self.report_path:
            self.session.open_outside(self.report_path)
