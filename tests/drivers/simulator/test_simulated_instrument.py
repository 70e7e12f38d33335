"""Each effect of the simulated instrument, against its formula."""

import math
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from pydantic import ValidationError
from scipy import ndimage

from hsiscope.acquisition.devices import (
    CameraMode,
    Clock,
    Phantom,
    Region,
    RigContext,
    VirtualClock,
)
from hsiscope.core.errors import DeviceError
from hsiscope_drivers.simulator import light, sensor
from hsiscope_drivers.simulator.bench import Bench
from hsiscope_drivers.simulator.devices import SimulatedCamera, SimulatedFilter, SimulatedShutter
from hsiscope_drivers.simulator.phantom import build_specimen
from hsiscope_drivers.simulator.scene import slices_of
from hsiscope_drivers.simulator.targets import CHART_PATCHES

MIDDLE = Region(420, 596, 200, 200)


class Rig:
    """The three devices with the shutter open, and a steady lamp unless told otherwise."""

    def __init__(self, item="white", region=MIDDLE, clock=None, **camera):
        self.clock = clock or VirtualClock()
        self.context = RigContext(self.clock)
        self.filter = SimulatedFilter(SimulatedFilter.Settings(), self.context)
        settings = SimulatedCamera.Settings(**{"lamp_drift": 0, **camera})
        self.camera = SimulatedCamera(settings, self.context)
        self.shutter = SimulatedShutter(SimulatedShutter.Settings(), self.context)
        self.shutter.set_open(True)
        self.camera.place(item)
        self.camera.configure(CameraMode(region=region))

    def settle_at(self, wavelength_nm):
        self.filter.tune(wavelength_nm)
        self.clock.sleep(self.filter.settling_left_s())

    def counts(self, exposure_ms=10.0):
        """A frame, less the converter's offset."""
        self.camera.expose(exposure_ms)
        return self.camera.read() - sensor.OFFSET_COUNTS

    def level_at(self, wavelength_nm, exposure_ms=10.0):
        self.settle_at(wavelength_nm)
        return self.counts(exposure_ms).mean()

    def temporal_variance(self, exposure_ms):
        return (self.counts(exposure_ms) - self.counts(exposure_ms)).var() / 2

    def calibrated(self, item, wavelength_nm):
        self.settle_at(wavelength_nm)
        self.camera.place("white")
        white = np.mean([self.counts() for _ in range(4)], axis=0)
        self.camera.place(item)
        return 0.99 * self.counts() / white


@pytest.mark.parametrize(("exposure_ms", "gain"), [(0.1, 1), (10, 1), (1, 4)])
def test_noise_is_shot_noise_plus_read_noise(exposure_ms, gain):
    rig = Rig()
    rig.camera.configure(CameraMode(region=MIDDLE, gain=gain))
    per_electron = gain * sensor.COUNTS_PER_ELECTRON
    electrons = rig.counts(exposure_ms).mean() / per_electron
    expected = per_electron**2 * (electrons + sensor.READ_NOISE_ELECTRONS**2)
    assert rig.temporal_variance(exposure_ms) == pytest.approx(expected, rel=0.03)


@pytest.mark.parametrize("binning", [1, 2])
def test_a_short_dark_is_the_offset_and_one_dose_of_read_noise(binning):
    rig = Rig()
    rig.camera.configure(CameraMode(binning, MIDDLE))
    rig.shutter.set_open(False)
    dark = rig.counts(0.01)
    assert dark.mean() == pytest.approx(0, abs=0.7)
    expected = sensor.READ_NOISE_ELECTRONS * sensor.COUNTS_PER_ELECTRON
    assert dark.std() == pytest.approx(expected, rel=0.03)


@pytest.mark.parametrize("exposure_s", [1, 8])
def test_dark_current_grows_with_exposure(exposure_s):
    rig = Rig()
    rig.shutter.set_open(False)
    expected = exposure_s * sensor.DARK_ELECTRONS_PER_S * sensor.COUNTS_PER_ELECTRON
    assert np.median(rig.counts(1000 * exposure_s)) == pytest.approx(expected, abs=1)


def test_hot_pixels_belong_to_the_seed():
    def hot_pixels(seed, clock):
        rig = Rig(region=None, seed=seed, clock=clock)
        rig.shutter.set_open(False)
        return set(np.flatnonzero(rig.counts(150) > 250))

    hot = hot_pixels(3, VirtualClock())
    assert len(hot) == sensor.HOT_PIXEL_COUNT
    assert hot == hot_pixels(3, Clock())
    assert len(hot & hot_pixels(4, VirtualClock())) < 3


def test_temporal_noise_differs_between_frames_and_between_connections():
    first, second = (Rig(clock=Clock(), readout_ms=0) for _ in range(2))
    frames = [first.counts(1), first.counts(1), second.counts(1), second.counts(1)]
    assert np.mean(frames[0] == frames[1]) < 0.05
    assert np.mean(frames[0] == frames[2]) < 0.05
    assert abs(np.corrcoef((frames[0] - frames[1]).flat, (frames[2] - frames[3]).flat)[0, 1]) < 0.05


@pytest.mark.parametrize(("row", "col"), [(20, 20), (520, 1370), (1000, 700)])
def test_vignetting_falls_with_radius_squared(row, col):
    white = Rig(region=None).counts()
    squared = ((row - 520) ** 2 + (col - 696) ** 2) / (520**2 + 696**2)
    there = white[row - 15 : row + 15, col - 15 : col + 15].mean()
    expected = 1 - sensor.CORNER_FALLOFF * squared
    assert there / white[505:535, 681:711].mean() == pytest.approx(expected, abs=0.003)


def test_signal_is_linear_until_it_saturates():
    rig = Rig()
    assert rig.counts(10).mean() / rig.counts(2).mean() == pytest.approx(5, rel=0.001)
    rig.camera.expose(100)
    frame = rig.camera.read()
    assert frame.dtype == np.uint16
    assert frame.min() == rig.camera.saturation_counts == 65535


def test_every_band_has_a_workable_exposure():
    rig = Rig()
    levels = np.array([rig.level_at(band) for band in range(450, 901, 5)]) / 65535
    assert levels.max() < 0.95
    exposures_ms = 10 * 0.7 / levels
    assert 3 < exposures_ms.min() < exposures_ms.max() < 60


def test_lamps_follow_plancks_law_and_only_xenon_has_lines():
    def blue_over_red(lamp):
        rig = Rig(lamp=lamp)
        return rig.level_at(520, 5) / rig.level_at(700, 5)

    wien = math.exp(-1.4388e7 * (1 / 520 - 1 / 700) * (1 / 3200 - 1 / 6000))
    assert blue_over_red("halogen") / blue_over_red("xenon") == pytest.approx(wien, rel=0.04)
    xenon, halogen = Rig(), Rig(lamp="halogen")
    assert xenon.level_at(825) > xenon.level_at(800)
    assert halogen.level_at(825) < halogen.level_at(800)


def test_the_lamp_drifts_as_two_slow_waves():
    rig = Rig(lamp_drift=0.02)
    steady = Rig().counts().mean()
    for _ in range(6):
        rig.clock.sleep(37)
        waves = [math.sin(math.tau * rig.clock.now_s() / each) for each in light.DRIFT_PERIODS_S]
        assert rig.counts().mean() / steady == pytest.approx(1 + 0.02 * np.mean(waves), abs=3e-4)


@pytest.mark.parametrize("wavelength_nm", [450, 550, 900])
def test_the_passband_is_constant_in_wavenumber(wavelength_nm):
    across_nm, weights = light.passband(wavelength_nm)
    sigma_nm = math.sqrt(weights @ (across_nm - wavelength_nm) ** 2)
    assert 2.3548 * sigma_nm == pytest.approx(7 * (wavelength_nm / 550) ** 2, rel=0.01)


@pytest.mark.parametrize(
    ("wait_ms", "old_share"), [(0, 0.9), (20, 0.5), (45, 0.1 * 0.5 * 0.5), (50, 0)]
)
def test_the_previous_band_fades_out_over_the_settling_time(wait_ms, old_share):
    rig = Rig()
    new, old = rig.level_at(450), rig.level_at(600)
    rig.filter.tune(450)
    rig.clock.sleep(wait_ms / 1000)
    assert rig.counts(10).mean() == pytest.approx(old_share * old + (1 - old_share) * new, rel=1e-3)


def test_changes_during_readout_do_not_reach_the_frame():
    rig = Rig()
    expected = rig.level_at(600)
    rig.camera.expose(10)
    rig.filter.tune(450)
    rig.shutter.set_open(False)
    rig.camera.place("empty")
    assert rig.camera.read().mean() - sensor.OFFSET_COUNTS == pytest.approx(expected, rel=1e-3)


def test_the_bench_accounts_for_changes_in_mid_exposure():
    clock = VirtualClock()
    bench = Bench(clock)
    bench.tune(500, 0)
    clock.sleep(1)
    bench.tune(600, 2)
    clock.sleep(3)
    bench.set_light(False)
    clock.sleep(1)
    assert bench.light_during(0.5, 5) == pytest.approx({500: 0.5 + 1, 600: 1 + 1})


def test_a_rig_has_one_bench_and_it_is_lit_until_a_shutter_connects():
    context = RigContext(VirtualClock())
    with ThreadPoolExecutor(4) as pool:
        (bench,) = set(pool.map(Bench.of, [context] * 16))
    assert bench is not Bench.of(RigContext())
    assert bench.is_lit
    shutter = SimulatedShutter(SimulatedShutter.Settings(), context)
    assert not bench.is_lit
    shutter.set_open(True)
    shutter.close()
    shutter.close()
    assert not bench.is_lit
    with pytest.raises(DeviceError, match="closed"):
        shutter.set_open(True)


def test_the_stage_starts_with_the_first_patients_margin_piece():
    held = Bench(VirtualClock()).placed().scene
    expected = build_specimen(Phantom(0, "margin"))
    np.testing.assert_array_equal(held.reflectance(560), expected.reflectance(560))


@pytest.mark.parametrize(
    ("settling_ms", "wavelength_nm", "expected_s"),
    [(None, 720, 0.05), (None, 725, 0.15), (8, 800, 0.008), (0, 500, 0)],
)
def test_settling_time(settling_ms, wavelength_nm, expected_s):
    context = RigContext(VirtualClock())
    head = SimulatedFilter(SimulatedFilter.Settings(settling_ms=settling_ms), context)
    head.tune(wavelength_nm)
    assert head.settling_left_s() == pytest.approx(expected_s)
    context.clock.sleep(head.settling_left_s())
    assert (head.settling_left_s(), head.wavelength_nm()) == (0, wavelength_nm)


def test_readout_runs_from_the_end_of_the_exposure():
    rig = Rig(readout_ms=100)
    assert rig.camera.expose(20) == 20
    assert rig.clock.now_s() == pytest.approx(0.02)
    rig.clock.sleep(0.06)
    rig.camera.read()
    assert rig.clock.now_s() == pytest.approx(0.12)


def test_a_full_frame_is_rendered_within_the_default_readout():
    rig = Rig(Phantom(2, "resection"), region=None)
    times_s = []
    for _ in range(15):
        rig.camera.expose(10)
        start_s = time.thread_time()  # which other programs do not add to
        rig.camera.read()
        times_s.append(time.thread_time() - start_s)
    assert min(times_s) < 0.025


def test_a_region_is_that_part_of_the_frame_and_bins_add_up():
    rig = Rig("chart", region=None)
    whole = rig.counts(2)
    region = Region(91, 703, 203, 301)
    assert rig.camera.configure(CameraMode(2, region)) == CameraMode(2, region, 1.0)
    expected = whole[91:293, 703:1003].reshape(101, 2, 150, 2).sum(axis=(1, 3))
    noise = np.sqrt(2 * sensor.COUNTS_PER_ELECTRON * expected + 5 * 22**2)
    assert np.abs((rig.counts(2) - expected) / noise).max() < 5.5
    assert rig.camera.configure(CameraMode()) == CameraMode(1, Region(0, 0, 1040, 1392), 1.0)


@pytest.mark.parametrize(
    "mode",
    [
        CameraMode(binning=3),
        CameraMode(gain=0),
        CameraMode(gain=math.nan),
        CameraMode(region=Region(-1, 0, 10, 10)),
        CameraMode(region=Region(0, 1390, 10, 10)),
        CameraMode(4, Region(0, 0, 2, 10)),
    ],
)
def test_an_impossible_mode_is_refused_and_the_old_one_kept(mode):
    rig = Rig()
    with pytest.raises(DeviceError):
        rig.camera.configure(mode)
    assert rig.counts().shape == (MIDDLE.rows, MIDDLE.cols)


def test_other_impossible_requests_are_refused():
    rig = Rig()
    for exposure_ms in (0, -1, 1e5, math.nan):
        with pytest.raises(DeviceError, match="exposure"):
            rig.camera.expose(exposure_ms)
    rig.counts()
    with pytest.raises(DeviceError, match="no frame"):
        rig.camera.read()
    with pytest.raises(DeviceError, match="420-1000 nm"):
        rig.filter.tune(1005)
    for item in ("teapot", Phantom(-1), Phantom(0, site="liver"), Phantom(0, "slice")):
        with pytest.raises(DeviceError):
            rig.camera.place(item)
    with pytest.raises(ValidationError, match="rising"):
        SimulatedFilter.Settings(range_nm=(720, 420))


@pytest.mark.parametrize("wavelength_nm", [450, 620, 880])
def test_the_chart_calibrates_to_its_stated_reflectance(wavelength_nm):
    image = Rig(region=None).calibrated("chart", wavelength_nm)
    for patch in CHART_PATCHES:
        measured = np.median(image[slices_of(patch.region)])
        assert measured == pytest.approx(patch.reflectance(wavelength_nm), abs=5e-4), patch.name


def test_a_phantom_calibrates_to_its_own_reflectance():
    specimen = build_specimen(Phantom(1))
    error = Rig().calibrated(Phantom(1), 650) - specimen.reflectance(650, MIDDLE)
    error = error[~specimen.glare[slices_of(MIDDLE)]]
    assert abs(error.mean()) < 3e-4
    assert error.std() < 0.008


def test_ruler_ticks_are_a_millimetre_apart():
    is_tick = Rig(region=None).calibrated("ruler", 600)[400] < 0.4
    starts = np.flatnonzero(np.diff(is_tick.astype(int)) == 1)
    assert len(starts) > 30
    assert set(np.diff(starts)) == {1000 / 25}


def centre_of_brightness(image):
    return np.array(ndimage.center_of_mass(image))


@pytest.mark.parametrize(("wavelength_nm", "shift_px"), [(450, 0), (675, 1.75), (900, 3.5)])
def test_the_image_shifts_with_wavelength(wavelength_nm, shift_px):
    around_patch = Region(380, 1006, 280, 280)
    image = Rig(region=around_patch, band_shift_px=3.5).calibrated("chart", wavelength_nm)
    moved = centre_of_brightness(image - 0.3) - 139.5
    assert moved == pytest.approx([0.6 * shift_px, 0.8 * shift_px], abs=0.05)


def test_a_specimen_creeps_from_when_it_is_placed():
    rig = Rig(region=None, creep_px_per_s=2)
    rig.clock.sleep(100)
    truth = rig.camera.place(Phantom(2, "normal"))
    rig.settle_at(750)
    rig.clock.sleep(5 - 0.15)
    seen = centre_of_brightness(rig.counts() > 4000)
    assert seen - centre_of_brightness(truth.labels.codes > 1) == pytest.approx([0, 10], abs=0.5)


def test_defocus_spreads_an_edge_by_its_standard_deviation():
    across_edge = Region(420, 1006, 200, 40)
    profile = Rig(region=across_edge, defocus_px=3).calibrated("chart", 600).mean(axis=0)
    expected = [0.3 + 0.65 * (1 + math.erf((col - 19.5) / 3 / 2**0.5)) / 2 for col in range(40)]
    assert profile == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize("device", [SimulatedCamera, SimulatedFilter])
def test_every_setting_has_a_tooltip(device):
    assert all(field.description for field in device.Settings.model_fields.values())
