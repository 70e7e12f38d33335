"""The rig as the window sees it: its connection, its protocol and whether it is ready to scan."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from PySide6.QtCore import QObject, QTimer, Signal

from hsiscope.acquisition.protocol import Protocol, read_protocol, write_protocol
from hsiscope.acquisition.rig_settings import RigSettings, read_rig, simulator_rig, write_rig
from hsiscope.core.errors import Cancelled, DeviceError, HsiscopeError
from hsiscope.gui.preferences import config_folder, default_study
from hsiscope.gui.session import Session
from hsiscope.gui.worker_client import WorkerClient, WorkerDied, ignore
from hsiscope.processes.instrument import Connected, Readiness

type Task = Literal["connecting", "testing", "live", "references", "scan", "calibrating"]

_SERVICE = "hsiscope.processes.instrument:InstrumentService"
_RECHECK_MS = 60_000
# Causes of problems: one is mended once the rig connects, the other by using the camera again.
_CONNECTION, _CAMERA_WORK = "connection", "camera work"


class Bench(QObject):
    """Runs one task at a time in the instrument process, and reconnects after a device fault."""

    changed = Signal()
    progressed = Signal(str, float)

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session = session
        self.worker = WorkerClient(_SERVICE, "the instruments", self)
        self.settings: RigSettings | None = None
        self.rig_path = session.preferences.path("rig")
        self.protocol = Protocol()
        self.connected: Connected | None = None
        self.readiness: Readiness | None = None
        #: Why the rig is not connected, or cannot run the protocol.
        self.problem = ""
        #: The device fault that the rig was last reconnected after, until it is next used.
        self.last_fault = ""
        self.task: Task | None = None
        self._job = self._check = 0
        self._reconnects_when_gone = False
        self.worker.died.connect(self._on_worker_gone)
        session.study_changed.connect(self.check_readiness)
        self._timer = QTimer(self, interval=_RECHECK_MS)
        self._timer.timeout.connect(self.check_readiness)

    @property
    def study_folder(self) -> Path:
        """Where the next scan goes: the open study, or else the default one for this rig."""
        simulated = self.connected is None or self.connected.simulated
        study = self._session.study
        is_users_own = study and study.folder != default_study(not simulated)
        return study.folder if study and is_users_own else default_study(simulated)

    @property
    def is_free(self) -> bool:
        """Live view gives way to any other task."""
        return self.task in (None, "live")

    @property
    def has_references(self) -> bool:
        return bool(self.readiness and self.readiness.references)

    def start(self) -> None:
        try:
            if _protocol_path().exists():
                self.protocol = read_protocol(_protocol_path())
        except HsiscopeError as error:
            self._session.report(error, Protocol)
        self._timer.start()
        self.use_rig(self.rig_path)

    def use_rig(self, path: Path | None) -> None:
        """Connect the rig in a file or, with None, the simulator."""
        try:
            settings = read_rig(path) if path else simulator_rig()
        except HsiscopeError as error:
            # Never fall back to the simulator: its scans could be taken for the specimen's.
            self.problem = "" if self.connected else str(error)
            self._session.report(error, _CONNECTION)
            self.changed.emit()
            return
        self.settings, self.rig_path = settings, path
        self._session.preferences.set("rig", path or "")
        self._connect()

    def settings_on_disk(self) -> RigSettings | None:
        """The rig file as it is now, which may have been edited since it was connected."""
        return read_rig(self.rig_path) if self.rig_path else None

    def save_rig(self, settings: RigSettings, path: Path, *, overwrite: bool) -> None:
        write_rig(settings, path, overwrite=overwrite)
        self.use_rig(path)

    def use_protocol(self, protocol: Protocol) -> None:
        write_protocol(protocol, _protocol_path(), overwrite=True)
        self.protocol, self.readiness = protocol, None
        self._session.problems.mend(Protocol)
        self.check_readiness()
        self.changed.emit()

    def reconnect(self) -> None:
        """Replace the instrument process, and with it anything that has hung there."""
        self.connected = self.readiness = None
        if self.worker.pid is None:
            self.use_rig(self.rig_path)
        else:
            self._reconnects_when_gone = True
            self._set_task("connecting")
            self.worker.stop()

    def check_readiness(self) -> None:
        if self.connected is None or not self.is_free:
            return

        def ended(outcome: Readiness | Exception) -> None:
            if check != self._check or isinstance(outcome, Cancelled | WorkerDied):
                return
            self.readiness = None if isinstance(outcome, Exception) else outcome
            self.problem = str(outcome) if isinstance(outcome, Exception) else ""
            self.changed.emit()

        check = self._check = self.worker.submit(
            "readiness", self.study_folder, self.protocol, done=ended, failed=ended
        )

    def run(
        self,
        task: Task,
        method: str,
        *arguments: Any,
        done: Callable[[Any], None] = ignore,
        failed: Callable[[Exception], None] = ignore,
        event: Callable[[Any], None] = ignore,
    ) -> None:
        """Start a task, stopping live view first. Its faults are reported before `failed`."""
        self.cancel()

        def ended(outcome: Any) -> None:
            if job == self._job and not self._reconnects_when_gone:
                self._set_task(None)
            if not isinstance(outcome, Exception):
                done(outcome)
            else:
                self._report(task, outcome)
                failed(outcome)
                if isinstance(outcome, DeviceError) and self.connected:
                    self.reconnect()
            self.check_readiness()

        job = self._job = self.worker.submit(
            method,
            *arguments,
            done=ended,
            failed=ended,
            event=lambda news: event(news) if job == self._job else None,
            progress=self.progressed.emit,
        )
        self._set_task(task)

    def test_devices(
        self, settings: RigSettings, report: Callable[[Any], None], ended: Callable[[Any], None]
    ) -> None:
        """Try another rig's devices. This one stays unconnected until `use_rig`."""
        self.connected = self.readiness = None
        self.run("testing", "test_devices", settings, event=report, done=ended, failed=ended)

    def cancel(self) -> None:
        self.worker.cancel(self._job)

    def _report(self, task: Task, error: Exception) -> None:
        if isinstance(error, WorkerDied) and self.connected and self.connected.has_manual_shutter:
            self._session.complain(f"{error} The shutter may still be open.", _CAMERA_WORK)
        elif isinstance(error, DeviceError | WorkerDied) and self.connected:
            self.last_fault = error.without_options
            self._session.report(error, _CONNECTION)
        elif task not in ("live", "connecting") or str(error) != str(Cancelled()):
            self._session.report(error, _CONNECTION if self.connected is None else _CAMERA_WORK)

    def _connect(self) -> None:
        def done(connected: Connected) -> None:
            self.connected = connected
            self._session.problems.mend(_CONNECTION)
            self.changed.emit()

        def failed(error: Exception) -> None:
            self.problem = str(error)
            self.changed.emit()

        self.connected = self.readiness = None
        self.problem, self._check = "", 0  # a check under way is of the connection before
        self.run("connecting", "connect", self.settings, done=done, failed=failed)

    def _on_worker_gone(self) -> None:
        # Connecting closes a driven shutter, which a process that died may have left open.
        should_connect = self._reconnects_when_gone or self.connected is not None
        self._reconnects_when_gone, self.connected, self.readiness = False, None, None
        self._set_task(None)
        if should_connect:
            self.use_rig(self.rig_path)

    def _set_task(self, task: Task | None) -> None:
        self.task = task
        if uses_camera := task in ("live", "references", "scan", "calibrating"):
            self.last_fault = ""
            self._session.problems.mend(_CAMERA_WORK)
        self._session.set_camera_busy(uses_camera)
        self.changed.emit()


def _protocol_path() -> Path:
    return config_folder() / "protocol.toml"
