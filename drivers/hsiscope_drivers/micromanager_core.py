"""Loading a Micro-Manager device, and sharing one core among the devices of a configuration."""

import os
import sys
import threading
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Self, override

from pydantic import Field, model_validator

from hsiscope.acquisition.devices import Device, DriverSettings, RigContext
from hsiscope.core.errors import DeviceError

if TYPE_CHECKING:
    from pymmcore import CMMCore

_LOAD_TIMEOUT_S = 90.0
_NAMING_PROPERTIES = ("CameraName", "CameraID", "SerialNumber", "Serial Number")


class MicroManagerSettings(DriverSettings):
    adapter: str | None = Field(
        default=None, description="Device adapter, such as PVCAM. Unset with a configuration file."
    )
    device: str | None = Field(
        default=None,
        description="The device's name in the adapter, or its label in the configuration file if "
        "it is not the default there.",
    )
    config_file: str | None = Field(
        default=None, description="A Micro-Manager hardware configuration (.cfg) to load."
    )
    adapter_folder: str | None = Field(
        default=None,
        description="Where Micro-Manager is installed. Unset, the mm-test-adapters package.",
    )
    properties: dict[str, str] = Field(
        default_factory=dict, description="Device properties to set on connecting, in order."
    )

    @model_validator(mode="after")
    def _names_one_device(self) -> Self:
        if bool(self.adapter) == bool(self.config_file) or (self.adapter and not self.device):
            raise ValueError("give either adapter and device, or config_file")
        return self


@dataclass
class _SharedCore:
    """Hardware can be opened only once, so it stays loaded until its last user closes."""

    core: CMMCore | None = None
    users: int = 0
    lock: threading.Lock = field(default_factory=threading.Lock)

    def join(self, settings: MicroManagerSettings) -> CMMCore:
        with self._locked():
            if self.core is None:
                self.core = _load(settings)
            self.users += 1
            return self.core

    def leave(self) -> None:
        with self._locked():
            self.users -= 1
            if self.users == 0 and self.core is not None:
                core, self.core = self.core, None
                _unload(core)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        if not self.lock.acquire(timeout=_LOAD_TIMEOUT_S):
            raise DeviceError("Micro-Manager has hung on another device. Switch it off and on.")
        try:
            yield
        finally:
            self.lock.release()


class MicroManagerDevice[SettingsT: MicroManagerSettings](Device):
    connect_timeout_s = _LOAD_TIMEOUT_S + 30
    timeout_s = 15.0  # Above the core's own 5 s wait for a busy device.

    def __init__(self, settings: SettingsT, context: RigContext) -> None:
        self._settings = settings
        self._clock = context.clock
        self._shared = _SharedCore()
        if settings.config_file:
            with _reporting("find the configuration", "Check config_file."):
                key = (_SharedCore, Path(settings.config_file).expanduser().resolve())
            self._shared = context.shared.setdefault(key, self._shared)
        self._core: CMMCore | None = self._shared.join(settings)
        try:
            with self._doing("set the device up", "Check device and properties.") as core:
                self._label = settings.device or self._default_label(core)
                if not self._label:
                    raise DeviceError("The configuration has no default of this kind. Set device.")
                for name, value in settings.properties.items():
                    if settings.config_file or not core.isPropertyPreInit(self._label, name):
                        core.setProperty(self._label, name, value)
                self.identity = self._describe(core)
                self._connect(core)
        except BaseException:
            MicroManagerDevice.close(self)
            raise

    @abstractmethod
    def _default_label(self, core: CMMCore) -> str: ...

    @abstractmethod
    def _connect(self, core: CMMCore) -> None: ...

    @override
    def close(self) -> None:
        if self._core is not None:
            self._core = None
            self._shared.leave()

    def _describe(self, core: CMMCore) -> str:
        names = [core.getDeviceLibrary(self._label), core.getDeviceName(self._label)]
        for name in _NAMING_PROPERTIES:
            if core.hasProperty(self._label, name):
                names.append(core.getProperty(self._label, name))
        return " ".join(filter(None, names))

    @contextmanager
    def _doing(
        self, task: str, advice: str = "Check the cable and the power, and reconnect."
    ) -> Iterator[CMMCore]:
        if self._core is None:
            raise DeviceError("The device has been closed. Connect it again.")
        with _reporting(task, advice):
            yield self._core


@contextmanager
def _reporting(task: str, advice: str) -> Iterator[None]:
    try:
        yield
    except DeviceError:
        raise
    except Exception as error:  # pymmcore raises RuntimeError, OSError, ValueError and its own.
        raise DeviceError(f"Micro-Manager could not {task} ({error}). {advice}") from error


def _load(settings: MicroManagerSettings) -> CMMCore:
    try:
        import pymmcore
    except ImportError as error:
        raise DeviceError(
            "This driver needs pymmcore, which is missing. "
            "Install hsiscope with its extra [micromanager]."
        ) from error

    core = pymmcore.CMMCore()
    advice = (
        "Check the names, that no other program is using the device, and that adapter_folder "
        f"holds a Micro-Manager that matches pymmcore ({core.getAPIVersionInfo()})."
    )
    try:
        with _reporting(f"load {settings.config_file or settings.adapter}", advice):
            core.setDeviceAdapterSearchPaths([_adapter_folder(settings)])
            if settings.adapter and settings.device:
                _load_device(core, settings.adapter, settings.device, settings.properties)
            elif settings.config_file:
                core.loadSystemConfiguration(str(Path(settings.config_file).expanduser()))
            # Left on, it would open the configuration's shutter for every frame, darks included.
            core.setAutoShutter(False)
    except BaseException:
        _unload(core)
        raise
    return core


def _load_device(core: CMMCore, adapter: str, name: str, properties: dict[str, str]) -> None:
    core.loadDevice(name, adapter, name)
    for key, value in properties.items():
        if core.hasProperty(name, key) and core.isPropertyPreInit(name, key):
            core.setProperty(name, key, value)
    core.initializeDevice(name)


def _unload(core: CMMCore) -> None:
    with suppress(Exception):  # An unplugged device may fail even to shut down.
        core.unloadAllDevices()


def _adapter_folder(settings: MicroManagerSettings) -> str:
    if not settings.adapter_folder:
        try:
            import mm_test_adapters
        except ImportError as error:
            raise DeviceError(
                "No device adapters were found. Set adapter_folder to Micro-Manager's folder."
            ) from error
        return str(mm_test_adapters.device_adapter_path())
    folder = str(Path(settings.adapter_folder).expanduser())
    # Windows finds the vendor libraries that lie beside an adapter only through PATH.
    if sys.platform == "win32" and folder not in os.environ["PATH"].split(os.pathsep):
        os.environ["PATH"] += os.pathsep + folder
    return folder
