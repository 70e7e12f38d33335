"""What every driver of a kind must do. A suite subclasses one and supplies its fixtures.

`connect` returns a newly connected device. For shutters, `is_lit` tells whether light passes.
"""

import numpy as np
import pytest

from hsiscope.acquisition.devices import CameraMode, Region
from hsiscope.core.errors import DeviceError


class DeviceContract:
    def test_closes_twice_and_reconnects_as_the_same_device(self, connect):
        first = connect()
        first.close()
        first.close()
        second = connect()
        assert second.identity == first.identity != ""
        assert second.timeout_s > 0
        assert second.connect_timeout_s > 0
        assert all(field.description for field in second.Settings.model_fields.values())


class FilterContract(DeviceContract):
    def test_reaches_both_ends_and_refuses_beyond_them(self, lab, connect):
        device = connect()
        shortest_nm, longest_nm = device.range_nm
        for wavelength_nm in (shortest_nm - 1, longest_nm + 1, float("nan")):
            with pytest.raises(DeviceError, match="range"):
                device.tune(wavelength_nm)
        for wavelength_nm in (longest_nm, shortest_nm, shortest_nm + 5, shortest_nm + 5):
            assert lab.go(device, wavelength_nm) == pytest.approx(wavelength_nm, abs=0.05)
            assert device.settling_left_s() == 0

    def test_tune_never_sleeps_and_the_latest_one_wins(self, lab, connect):
        device = connect()
        start_s = lab.clock.now_s()
        device.tune(700)
        device.tune(680)
        assert lab.clock.now_s() == start_s
        lab.settle(device)
        assert device.wavelength_nm() == pytest.approx(680, abs=0.05)
        device.close()
        with pytest.raises(DeviceError, match="closed"):
            device.tune(690)


class ShutterContract(DeviceContract):
    def test_opens_and_closes_however_often_it_is_told(self, connect, is_lit):
        device = connect()
        for is_open in (True, True, False, False, True):
            device.set_open(is_open)
            assert is_lit() == is_open


class AutomaticShutterContract(ShutterContract):
    def test_is_closed_on_connecting_and_on_leaving(self, connect, is_lit):
        device = connect()
        assert not is_lit()
        device.set_open(True)
        device.close()
        assert not is_lit()
        with pytest.raises(DeviceError, match="closed"):
            device.set_open(True)


def snap(camera, exposure_ms=5):
    camera.expose(exposure_ms)
    return camera.read()


class CameraContract(DeviceContract):
    def test_takes_whole_frames(self, connect):
        camera = connect()
        mode = camera.configure(CameraMode())
        assert camera.sensor_shape == (1040, 1392)
        assert (mode.binning, mode.region) == (1, Region(0, 0, 1040, 1392))
        assert camera.expose(12.5) == pytest.approx(12.5)
        frame = camera.read()
        assert (frame.shape, frame.dtype) == ((1040, 1392), np.uint16)
        assert 0 < frame.max() <= camera.saturation_counts <= 65535

    def test_hands_each_frame_over_once_and_for_good(self, connect):
        camera = connect()
        with pytest.raises(DeviceError):
            camera.read()
        frame = snap(camera)
        kept = frame.copy()
        with pytest.raises(DeviceError):
            camera.read()
        assert not np.array_equal(snap(camera, 20), kept)
        assert np.array_equal(frame, kept)

    def test_applies_a_mode_and_leaves_it_again(self, connect):
        camera = connect()
        default = camera.configure(CameraMode())
        mode = CameraMode(binning=2, region=Region(40, 100, 200, 320), gain=2)
        assert camera.configure(mode) == mode
        assert snap(camera).shape == (100, 160)
        assert camera.configure(CameraMode()) == default
        assert snap(camera).shape == camera.sensor_shape

    def test_a_region_need_not_be_whole_bins(self, connect):
        camera = connect()
        region = camera.configure(CameraMode(4, Region(3, 5, 103, 201))).region
        assert snap(camera).shape == (region.rows // 4, region.cols // 4) == (25, 50)

    @pytest.mark.parametrize(
        "mode",
        [
            CameraMode(binning=7),
            CameraMode(binning=0),
            CameraMode(region=Region(1000, 0, 100, 100)),
            CameraMode(region=Region(0, -1, 100, 100)),
            CameraMode(region=Region(0, 0, 0, 100)),
            CameraMode(gain=1000),
        ],
    )
    def test_refuses_an_impossible_mode_and_recovers(self, connect, mode):
        camera = connect()
        with pytest.raises(DeviceError):
            camera.configure(mode)
        camera.configure(CameraMode(binning=8))
        assert snap(camera).shape == (130, 174)

    def test_refuses_an_impossible_exposure(self, connect):
        camera = connect()
        for exposure_ms in (-1, 0, camera.exposure_range_ms[1] * 2, float("nan")):
            with pytest.raises(DeviceError):
                camera.expose(exposure_ms)
        camera.close()
        with pytest.raises(DeviceError, match="closed"):
            camera.expose(5)
