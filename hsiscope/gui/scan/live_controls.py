"""Live view, for framing and focusing."""

from collections.abc import Callable

from PySide6.QtWidgets import QProgressBar, QSpinBox, QWidget

from hsiscope.acquisition.devices import Phantom
from hsiscope.gui.scan.bench import Bench
from hsiscope.gui.session import Session
from hsiscope.gui.widgets import Text, column, row, tipped, toggle_button
from hsiscope.processes.instrument import LIVE_WAVELENGTH, CameraFrame

# Vessels stand out in the green, which makes focus easiest to judge.
_USUAL_NM = 550


class LiveControls(QWidget):
    def __init__(self, session: Session, bench: Bench, phantom: Callable[[], Phantom]) -> None:
        super().__init__()
        self._session, self._bench, self._phantom = session, bench, phantom
        self._best_focus = self._exposure_ms = 0.0
        self.toggle = toggle_button("Live view", "video-outline", "Frame and focus", "F3")
        self.toggle.clicked.connect(self._switch)
        self.wavelength = QSpinBox(suffix=" nm", singleStep=10)
        self.wavelength.setKeyboardTracking(False)
        self.wavelength.setToolTip("The band that live view shows")
        self.wavelength.setRange(_USUAL_NM, _USUAL_NM)
        self.wavelength.valueChanged.connect(self._send_wavelength)
        self.focus_text, self.saturation = Text(tone="muted", wrap=False), Text()
        self.focus_bar = tipped(QProgressBar(textVisible=False), "Compared with the best so far")
        self._readings = QWidget()
        self._readings.setLayout(row(self.focus_text, self.focus_bar, stretch=self.focus_bar))
        controls = row(self.toggle, self.wavelength, stretch=self.toggle)
        self.setLayout(column(controls, self._readings, self.saturation))
        bench.changed.connect(self._refresh)
        self._refresh()

    def _switch(self) -> None:
        if self._bench.task == "live":
            self._bench.cancel()
            return
        self._send_wavelength()
        self._bench.run(
            "live",
            "live",
            *(self._bench.protocol, self._phantom()),
            event=self._on_frame,
            failed=self._on_stopped,
        )
        self._session.show(None)

    def _on_stopped(self, _: Exception) -> None:
        # A frozen last frame could be taken for a live one.
        if self._session.shown is None:
            self._session.show(None)

    def _send_wavelength(self) -> None:
        self._best_focus = 0.0
        if self._bench.connected:
            nearest_nm = min(
                self._bench.protocol.wavelengths_nm,
                key=lambda nm: abs(nm - self.wavelength.value()),
            )
            self._bench.worker.set_control(LIVE_WAVELENGTH, nearest_nm)

    def _on_frame(self, frame: CameraFrame) -> None:
        self._session.frame_arrived.emit(frame)
        if frame.exposure_ms != self._exposure_ms:  # noise differs, so scores do not compare
            self._exposure_ms, self._best_focus = frame.exposure_ms, 0.0
        self._best_focus = max(self._best_focus, frame.focus)
        self.focus_text.setText(f"Focus {frame.focus:5.1f}")
        self.focus_bar.setValue(round(100 * frame.focus / (self._best_focus or 1)))
        share = frame.saturated_share
        self.saturation.say(
            f"{share:.1%} saturated, shown in magenta", "caution" if share > 0.02 else "muted"
        )

    def _refresh(self) -> None:
        bench, is_live = self._bench, self._bench.task == "live"
        wavelengths_nm = bench.protocol.wavelengths_nm
        self.wavelength.setRange(round(wavelengths_nm[0]), round(wavelengths_nm[-1]))
        self.toggle.setChecked(is_live)
        self.setEnabled(is_live or (bench.task is None and bench.readiness is not None))
        self._readings.setVisible(is_live)
        if not is_live:
            self.saturation.say("")
