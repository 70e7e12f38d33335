"""Testing each device of a rig on its own, so that one fault does not hide another."""

import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, get_origin

from pydantic.fields import FieldInfo

from hsiscope.acquisition.devices import Camera, CameraMode, Filter, RigContext, Shutter
from hsiscope.acquisition.rig import connect_device, context_for, frame_shape
from hsiscope.acquisition.rig_settings import DeviceChoice, Kind, RigSettings, load_driver
from hsiscope.core.errors import Cancelled, DeviceError, HsiscopeError
from hsiscope.core.typehints import alternatives_of, choices_of

_TEST_EXPOSURE_MS = 10.0
_SETTLING_ALLOWANCE_S = 30.0


@dataclass(frozen=True)
class DeviceReport:
    kind: str
    driver: str
    ok: bool
    #: What it is and what it did, or what went wrong.
    detail: str


@dataclass(frozen=True)
class SerialPort:
    name: str
    description: str


def serial_ports() -> list[SerialPort]:
    """This computer's serial ports. Nothing is sent to them, and no network is searched."""
    from serial.tools.list_ports import comports

    return [SerialPort(port.device, port.description) for port in sorted(comports())]


def _setting_from_text(about: FieldInfo, text: str) -> Any:
    """A driver's setting as typed: `400 720` for a pair, `Key=value; Other=2` for a table."""
    shapes = {get_origin(each) for each in alternatives_of(about.annotation)}
    if tuple in shapes:
        return re.split(r"[\s,;:–-]+", text)
    if dict in shapes:
        items = (item.partition("=") for item in text.split(";") if item.strip())
        return {key.strip(): value.strip() for key, _, value in items}
    choices = choices_of(about.annotation)
    return next((each for each in choices if str(each).lower() == text.lower()), text)


def choice_from_text(kind: Kind, driver: str, texts: dict[str, str]) -> DeviceChoice:
    """A device as typed, with each setting checked and given its proper type."""
    known = load_driver(kind, driver).Settings.model_fields
    typed = {k: _setting_from_text(known[k], v) if k in known else v for k, v in texts.items()}
    _, settings = DeviceChoice.model_validate({**typed, "driver": driver}).resolve(kind)
    return DeviceChoice(driver=driver, **settings.model_dump(mode="json", include=set(typed)))


def check_devices(settings: RigSettings, ask: Callable[[str], None]) -> Iterator[DeviceReport]:
    """Connect and exercise every device: shutter, filters, camera."""
    context = context_for(settings, ask)
    tests: dict[str, Callable[[Any, RigContext], str]] = {
        "shutter": _test_shutter,
        "filter": _test_filter,
        "camera": _test_camera,
    }
    with ExitStack() as connected:
        for kind, choice in settings.choices():
            try:
                watched = connect_device(kind, choice, context)
                connected.callback(watched.close)
                test = tests[kind]
                done = watched.call(lambda d, t=test: t(d, context), _SETTLING_ALLOWANCE_S)  # type: ignore[misc]
                yield DeviceReport(kind, choice.driver, True, f"{watched.device.identity}: {done}")
            except Cancelled:
                raise
            except HsiscopeError as error:
                yield DeviceReport(kind, choice.driver, False, str(error))


def _test_shutter(shutter: Shutter, _: RigContext) -> str:
    try:
        shutter.set_open(True)
    finally:
        shutter.set_open(False)
    return "opens and closes."


def _test_filter(head: Filter, context: RigContext) -> str:
    low_nm, high_nm = head.range_nm
    middle_nm = round((low_nm + high_nm) / 2)
    head.tune(middle_nm)
    while (left_s := head.settling_left_s()) > 0:
        context.clock.sleep(left_s)
    if abs(head.wavelength_nm() - middle_nm) > 1:
        raise DeviceError(f"asked for {middle_nm} nm, it reports {head.wavelength_nm():g} nm.")
    return f"covers {low_nm:g}–{high_nm:g} nm, and tunes to {middle_nm} nm."


def _test_camera(camera: Camera, _: RigContext) -> str:
    rows, cols = frame_shape(camera.configure(CameraMode()))
    shortest_ms, longest_ms = camera.exposure_range_ms
    camera.expose(min(max(_TEST_EXPOSURE_MS, shortest_ms), longest_ms))
    if (shape := camera.read().shape) != (rows, cols):
        raise DeviceError(f"it promised {rows} x {cols} pixels and sent {shape}.")
    return f"takes {rows} x {cols} frames, saturating at {camera.saturation_counts} counts."
