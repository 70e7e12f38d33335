"""What is peculiar to Micro-Manager devices, on the real DemoCamera adapter."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from pydantic import ValidationError

from hsiscope.acquisition.devices import CameraMode
from hsiscope.core.errors import DeviceError
from tests.drivers.contracts import snap
from tests.drivers.rigs import DEMO_CAMERA


def demo(lab, properties=None, **settings):
    properties = DEMO_CAMERA["properties"] | (properties or {})
    return lab.connect(
        "camera", "micromanager", **DEMO_CAMERA | settings | {"properties": properties}
    )


@pytest.mark.parametrize(
    ("properties", "settings", "counts"),
    [
        ({}, {}, 65535),
        ({"BitDepth": "12"}, {}, 4095),
        ({"PixelType": "8bit"}, {}, 255),
        ({}, {"saturation_counts": 3886}, 3886),
    ],
)
def test_saturation_follows_the_bit_depth(lab, properties, settings, counts):
    camera = demo(lab, properties, **settings)
    assert camera.saturation_counts == counts
    assert snap(camera).dtype == np.uint16
    assert camera.simulated


def test_limits_and_sensor_come_from_the_device(lab):
    camera = demo(lab, {"MaximumExposureMs": "500", "Binning": "4"})
    assert camera.exposure_range_ms == (0.01, 500)
    assert camera.sensor_shape == (1040, 1392)


def test_exposure_is_read_back(lab):
    assert demo(lab).expose(12.345678) == pytest.approx(12.35, abs=0.005)


def test_an_ignored_exposure_is_refused_and_leaves_no_frame(lab):
    camera = demo(lab)
    camera.expose(10)
    camera.exposure_range_ms = (0.01, 60_000)  # As on an adapter that reports no limits.
    with pytest.raises(DeviceError, match="reports 10 ms after being set to 20000 ms"):
        camera.expose(20_000)
    with pytest.raises(DeviceError, match="no new frame"):
        camera.read()


def test_a_camera_without_gain(lab):
    camera = demo(lab, gain_property="Absent")
    assert camera.configure(CameraMode()).gain is None
    with pytest.raises(DeviceError, match="gain_property"):
        camera.configure(CameraMode(gain=2))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"adapter": "Absent"}, "could not load Absent"),
        ({"device": "Absent"}, "could not load DemoCamera"),
        ({"properties": {"Absent": "1"}}, "Check device and properties"),
        ({"properties": {"PixelType": "32bitRGB"}}, "colour"),
        ({"adapter": None, "config_file": "absent.cfg"}, "could not load absent.cfg"),
    ],
)
def test_wrong_settings_are_explained(lab, settings, message):
    with pytest.raises(DeviceError, match=message):
        demo(lab, **settings)


@pytest.mark.parametrize(
    "settings", [{}, {"adapter": "DemoCamera"}, {"adapter": "DemoCamera", "config_file": "a.cfg"}]
)
def test_settings_must_name_one_device(lab, settings):
    with pytest.raises(ValidationError, match="either adapter and device, or config_file"):
        lab.connect("camera", "micromanager", **settings)


@pytest.mark.parametrize(
    ("module", "message"),
    [("pymmcore", r"extra \[micromanager\]"), ("mm_test_adapters", "Set adapter_folder")],
)
def test_a_missing_package_is_explained(lab, monkeypatch, module, message):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(DeviceError, match=message):
        demo(lab)


def test_a_shutter_by_name_from_a_chosen_folder(lab):
    from mm_test_adapters import device_adapter_path

    settings = {"adapter": "DemoCamera", "adapter_folder": device_adapter_path()}
    shutter = lab.connect("shutter", "micromanager", device="DShutter", **settings)
    assert shutter.identity == "DemoCamera DShutter"
    with pytest.raises(DeviceError):
        lab.connect("shutter", "micromanager", device="DCam", **settings)


def test_one_configuration_is_loaded_once_and_released_by_its_last_user(lab, demo_config):
    def connect(kind, **settings):
        return lab.connect(kind, "micromanager", config_file=demo_config, **settings)

    with ThreadPoolExecutor() as threads:
        camera, shutter = threads.map(connect, ["camera", "shutter"])
    core = camera._core
    assert shutter._core is core
    assert not core.getAutoShutter()
    with pytest.raises(DeviceError):
        connect("shutter", device="Absent")
    shutter.close()
    assert snap(camera).any()
    camera.close()
    assert core.getLoadedDevices() == ("Core",)


def test_importing_the_drivers_loads_no_vendor_library():
    code = (
        "import sys, hsiscope_drivers.micromanager, hsiscope_drivers.varispec;"
        "print({'pymmcore', 'pyvisa'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
