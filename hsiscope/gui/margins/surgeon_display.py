"""The full screen that follows the technician's latest scan."""

from pathlib import Path
from typing import override

from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication, QHideEvent, QShortcut
from PySide6.QtWidgets import QWidget

from hsiscope.core.notices import RESEARCH_USE
from hsiscope.gui import theme
from hsiscope.gui.margins.panel import MarginPanel
from hsiscope.gui.margins.readout import Line
from hsiscope.gui.margins.sheet import Sheet
from hsiscope.gui.margins.state import MarginState
from hsiscope.gui.session import Session
from hsiscope.gui.widgets import Text, button, column, toggle_button
from hsiscope.study.entries import Subject


class SurgeonDisplay(QWidget):
    """It changes specimen only for a new scan, or when told to: never as the study is browsed."""

    def __init__(self, session: Session, state: MarginState) -> None:
        super().__init__(windowTitle="hsiscope margins")
        self._session, self._state = session, state
        self._path: Path | None = None
        self._latest: Sheet | None = None
        self._held: Sheet | None = None
        self._awaited: Subject | None = None
        self._filed: set[tuple[Path, Subject]] = set()
        self.panel = MarginPanel(is_large=True)
        self.hold_button = toggle_button(
            "Hold", "pause", "Keep this result while others are scanned", "H"
        )
        self.hold_button.toggled.connect(self._hold)
        notice = Text(RESEARCH_USE, "muted")
        notice.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.panel.buttons.insertWidget(3, self.hold_button)
        self.panel.buttons.insertWidget(4, notice, 100)
        self.panel.buttons.addWidget(button("Close", "fullscreen-exit", self.close, "Close (Esc)"))
        self.setLayout(column(self.panel))
        QShortcut("Esc", self, self.close)
        session.scan_started.connect(self._await)
        session.shown_changed.connect(self._note_sweep)
        session.camera_busy_changed.connect(self._refresh)
        session.study_changed.connect(self._drop_if_refiled)
        state.changed.connect(lambda: self._offer(state.sheet))
        state.scan_measured.connect(lambda sheet: None if self._latest else self._offer(sheet))
        self._refresh()

    def present(self, beside: QWidget) -> None:
        """Fill another monitor than `beside` is on, if there is one, with the cube on show."""
        if sheet := self._state.sheet:
            self._path, self._latest, self._awaited = sheet.case.source.path, None, None
            self._offer(sheet)
        if self.isHidden():
            own = beside.screen()
            screen = next((each for each in QGuiApplication.screens() if each is not own), own)
            self.setScreen(screen)
            self.setGeometry(screen.geometry())
            self.showFullScreen()
        self._refresh()
        self.setFocus()  # not on Close, which the space bar would press
        self.activateWindow()

    @override
    def hideEvent(self, event: QHideEvent) -> None:
        if not event.spontaneous():
            self.hold_button.setChecked(False)

    def _await(self, subject: Subject) -> None:
        self._awaited, self._path, self._latest = subject, None, None
        self._refresh()

    def _note_sweep(self) -> None:
        shown = self._session.shown
        if self._awaited and self._path is None and shown and shown.bands_committed:
            self._path = shown.path

    def _offer(self, sheet: Sheet | None) -> None:
        if sheet is None or not sheet.images or sheet.case.notes.has_draft:
            return
        if sheet.case.source.path == self._path:
            self._latest, self._awaited = sheet, None
            self._refresh()

    def _hold(self, is_held: bool) -> None:
        self._held = self._latest if is_held else None
        self._refresh()

    def _drop_if_refiled(self) -> None:
        """Clear a scan that is given other ids, put in the trash, or closed with its study."""
        before, self._filed = self._filed, {(s.path, s.subject) for s in self._session.scans}
        gone = before - self._filed

        def is_refiled(sheet: Sheet | None) -> bool:
            scans = sheet.case.source.scans if sheet else []
            return any((scan.path, scan.subject) in gone for scan in scans)

        if is_refiled(self._latest):
            self._latest = None
        if is_refiled(self._held):
            self.hold_button.setChecked(False)
        self._refresh()

    def _refresh(self) -> None:
        held, latest, awaited = self._held, self._latest, self._awaited
        self.hold_button.setEnabled(bool(held or latest))
        if held:
            is_behind = latest is None or latest.case is not held.case
            text = "HELD. This is not the latest result." if is_behind else "HELD"
            self.panel.show_sheet(held, notice=Line(text, 1.6, theme.CAUTION))
        elif awaited:
            step = "Scanning" if self._session.is_camera_busy else "No result yet for"
            self.panel.show_sheet(None, f"{step}\n{awaited.describe()}")
        else:
            self.panel.show_sheet(latest, "The next scan's margins will show here.")
