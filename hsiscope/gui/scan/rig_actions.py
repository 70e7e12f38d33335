"""The Rig menu: choosing, editing and calibrating the rig, and the sweep's settings."""

from typing import Any

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QDialog, QMenu, QWidget

from hsiscope.core.errors import HsiscopeError
from hsiscope.gui.dialogs import choose_file, confirm
from hsiscope.gui.scan.bench import Bench
from hsiscope.gui.scan.protocol_dialog import ProtocolDialog
from hsiscope.gui.scan.rig_dialog import RIG_FILTERS, RigDialog
from hsiscope.gui.scan.ruler_dialog import RulerDialog
from hsiscope.gui.session import Session


class RigActions(QObject):
    def __init__(self, parent: QWidget, session: Session, bench: Bench) -> None:
        super().__init__(parent)
        self._parent, self._session, self._bench = parent, session, bench
        #: The rig dialog while it is open, for prompts to appear over.
        self.dialog: QDialog | None = None
        self.menu = QMenu("&Rig", parent)
        self._when_idle = [
            self.menu.addAction("Set &up…", self.edit_rig),
            self.menu.addAction("&Open a rig file…", self._open_rig),
            self.menu.addAction("Use the si&mulator", lambda: bench.use_rig(None)),
            self.menu.addAction("Sweep &settings…", self.edit_protocol),
        ]
        self.menu.addAction("&Reconnect", bench.reconnect)
        self.menu.addSeparator()
        self._when_connected = [
            self.menu.addAction("Measure &pixel size…", self.measure_pixel_size),
            self.menu.addAction("Measure &band shift…", self.measure_band_shift),
        ]
        bench.changed.connect(self._refresh)
        bench.progressed.connect(self._show_progress)
        session.cancel_requested.connect(self._cancel_measuring)
        self._refresh()

    def edit_rig(self) -> None:
        self.dialog = RigDialog(self._parent, self._bench)
        self.dialog.finished.connect(lambda: setattr(self, "dialog", None))
        self.dialog.open()

    def edit_protocol(self) -> None:
        bench = self._bench
        shape = bench.connected.sensor_shape if bench.connected else (0, 0)
        ProtocolDialog(self._parent, bench.protocol, shape, bench.use_protocol).open()

    def measure_pixel_size(self) -> None:
        def show(found: Any) -> None:
            (picture, step_px), binning = found, self._bench.protocol.binning
            RulerDialog(
                self._parent,
                picture,
                step_px,
                binning,
                lambda size_um: self._save(pixel_size_um=size_um),
            ).open()

        self._calibrate("photograph_ruler", show)

    def measure_band_shift(self) -> None:
        def offer(found: Any) -> None:
            shifts, summary = found
            question = f"{summary} Correct for it in every scan from now on?"
            confirm(
                self._parent,
                question,
                "Save in the rig",
                lambda: self._save(band_shifts=shifts),
            )

        self._calibrate("measure_band_shifts", offer)

    def _calibrate(self, method: str, then: Any) -> None:
        def ended(outcome: Any) -> None:
            self._session.progressed.emit("", 0)
            if not isinstance(outcome, Exception):
                then(outcome)

        self._session.progressed.emit("Measuring", 0)
        self._bench.run("calibrating", method, self._bench.protocol, done=ended, failed=ended)

    def _save(self, **measured: Any) -> None:
        bench = self._bench
        self._session.problems.mend(self)
        try:
            if bench.rig_path and (settings := bench.settings_on_disk()):
                bench.save_rig(settings.model_copy(update=measured), bench.rig_path, overwrite=True)
            else:
                self._session.noted.emit("The built-in simulator has no rig file to save this in.")
        except HsiscopeError as error:
            self._session.report(error, self)

    def _cancel_measuring(self) -> None:
        if self._bench.task == "calibrating":
            self._bench.cancel()

    def _open_rig(self) -> None:
        choose_file(self._parent, "Open a rig file", RIG_FILTERS, self._bench.use_rig)

    def _show_progress(self, step: str, fraction: float) -> None:
        if self._bench.task == "calibrating":
            self._session.progressed.emit(step, fraction)

    def _refresh(self) -> None:
        is_idle = self._bench.task is None
        for action in self._when_idle:
            action.setEnabled(is_idle)
        for action in self._when_connected:
            action.setEnabled(is_idle and self._bench.connected is not None)
