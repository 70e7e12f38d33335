import threading
import time

import numpy as np
import pytest

from hsiscope.acquisition.protocol import Protocol
from hsiscope.acquisition.runner import SweepRunner
from hsiscope.core.errors import Cancelled, DeviceError, InputError
from tests.bench import FEW_BANDS, SMALL_SWEEP, bench_of, on_nth_call

TWO_HEADS = [{"range_nm": (650, 1000)}, {"range_nm": (420, 720)}]


def sweep(runner, exposure_ms=5, frames=1):
    bands = []
    exposures_ms = exposure_ms and [exposure_ms] * runner.shape[0]
    return bands, runner.sweep(exposures_ms, frames, bands.append)


def record_light(runner):
    """For each exposure from now on, how long each wavelength reached the sensor."""
    bench, seen = bench_of(runner.rig), []
    original = bench.light_during
    bench.light_during = lambda *interval: seen.append(original(*interval)) or seen[-1]
    return seen


@pytest.mark.parametrize("readout_ms", [100, 10])
def test_settling_hides_behind_readout(connect, readout_ms):
    runner = connect(SMALL_SWEEP, camera={"readout_ms": readout_ms})
    _, sweep_s = sweep(runner, exposure_ms=20)
    limit_ms = 55 * (20 + max(50, readout_ms)) + 36 * (20 + max(150, readout_ms))
    # The first band's settling and the last one's readout have nothing to hide behind.
    assert sweep_s * 1000 == pytest.approx(limit_ms + min(50, readout_ms), abs=1)


@pytest.mark.parametrize("frames", [1, 3])
@pytest.mark.parametrize("driver", ["simulator", "emulated-varispec", "emulated-kurios"])
def test_no_light_of_another_band_is_counted(connect, driver, frames):
    runner = connect(filter={"driver": driver}, camera={"readout_ms": 1})
    seen = record_light(runner)
    sweep(runner, frames=frames)
    assert [list(light) for light in seen] == [
        [nm] for nm in range(500, 701, 20) for _ in range(frames)
    ]
    assert not bench_of(runner.rig).is_lit


def test_bands_carry_what_the_devices_read_back(connect):
    protocol = FEW_BANDS.model_copy(update={"wavelengths_nm": (550.4, 600.6)})
    runner = connect(protocol, filter={"driver": "emulated-kurios"})
    camera = runner.rig.camera.device
    camera.expose = lambda ms, expose=camera.expose: expose(round(ms, 1))
    bands, _ = sweep(runner, exposure_ms=5.04)
    assert [(band.wavelength_nm, band.exposure_ms) for band in bands] == [(550, 5), (601, 5)]


def test_automatic_exposure_fills_the_sensor_without_clipping(connect):
    runner = connect(SMALL_SWEEP)
    runner.rig.place("white")
    bands, _ = sweep(runner, exposure_ms=None)
    assert all(0.5 < band.counts.mean() / 65535 < 0.8 for band in bands)
    assert max(band.counts.max() for band in bands) < 65535
    assert bands[-1].exposure_ms > 3 * bands[20].exposure_ms


def test_averaging_nine_frames_cuts_noise_to_a_third(connect):
    runner = connect(FEW_BANDS.model_copy(update={"wavelengths_nm": (550.0,)}))
    runner.rig.place("white")

    def noise(frames):
        first, second = (sweep(runner, 0.3, frames)[0][0].counts.astype(float) for _ in range(2))
        return np.std(first - second)

    assert noise(1) / noise(9) == pytest.approx(3, rel=0.1)


def test_a_pixel_clipped_in_one_frame_stays_clipped_in_the_average(connect):
    runner = connect()

    def clipped(read):
        frame = read()
        frame[3, 4] = 65535
        return frame

    on_nth_call(runner.rig.camera.device, "read", 2, clipped)
    bands, _ = sweep(runner, 0.3, frames=4)
    assert bands[0].counts[3, 4] == 65535


def test_a_sweep_outside_the_filter_is_refused_before_it_starts(connect):
    with pytest.raises(InputError, match=r"cannot tune to 725 nm.*covers 400–720 nm"):
        connect(Protocol(), filter={"driver": "emulated-varispec"})


def test_two_heads_are_swapped_once_with_the_light_off(connect):
    runner = connect(SMALL_SWEEP, filter=TWO_HEADS)
    bands, prompts = [], []
    bench = bench_of(runner.rig)
    object.__setattr__(runner.rig.context, "ask", lambda text: prompts.append((text, bench.is_lit)))
    runner.sweep([5] * 91, 1, bands.append)
    assert [band.wavelength_nm for band in bands] == list(range(450, 901, 5))
    assert [(text.split()[2], is_lit) for text, is_lit in prompts] == [
        ("420–720", False),
        ("650–1000", False),
    ]


def test_a_gap_between_two_heads_is_refused(connect):
    with pytest.raises(InputError, match="cannot tune to 620 nm"):
        connect(filter=[{"range_nm": (420, 600)}, {"range_nm": (650, 1000)}])


def test_a_slow_writer_slows_the_sweep_and_loses_nothing(connect):
    runner = connect(SMALL_SWEEP)
    seen, written, leads = record_light(runner), [], []

    def write_slowly(band):
        time.sleep(0.005)
        written.append(band.index)
        leads.append(len(seen) - len(written))

    runner.sweep([1] * 91, 1, write_slowly)
    assert written == list(range(91))
    assert max(leads) <= 10


def test_cancel_keeps_the_exposure_under_way_and_takes_no_other(connect):
    cancel, bands = threading.Event(), []
    runner = connect(cancel=cancel)
    on_nth_call(
        runner.rig.camera.device, "expose", 4, lambda expose, ms: cancel.set() or expose(ms)
    )
    with pytest.raises(Cancelled):
        runner.sweep([5] * 11, 1, bands.append)
    assert len(bands) == 4
    assert not bench_of(runner.rig).is_lit


@pytest.mark.parametrize("method", ["tune", "settling_left_s", "wavelength_nm"])
def test_cancel_closes_the_shutter_without_waiting_for_a_silent_filter(connect, method):
    cancel, answered, bands = threading.Event(), threading.Event(), []
    runner = connect(cancel=cancel)

    def fall_silent(call, *arguments):
        cancel.set()
        answered.wait()
        return call(*arguments)

    on_nth_call(runner.rig.filters[0].device, method, 4, fall_silent)
    with pytest.raises(Cancelled):
        runner.sweep([5] * 11, 1, bands.append)
    assert not bench_of(runner.rig).is_lit
    assert bands
    answered.set()
    cancel.clear()
    assert len(sweep(runner)[0]) == 11


def test_a_filter_that_never_settles_meets_a_deadline(connect):
    runner = connect()
    runner.rig.filters[0].device.settling_left_s = lambda: 1.0
    with pytest.raises(
        DeviceError, match=r"Filter \(simulator\): not settled at 500 nm after 30 s"
    ):
        sweep(runner)


def test_a_filter_that_ends_up_elsewhere_stops_the_sweep(connect):
    runner = connect()
    on_nth_call(runner.rig.filters[0].device, "tune", 3, lambda tune, nm: tune(nm - 20))
    with pytest.raises(DeviceError, match="asked for 540 nm, it reports 520 nm"):
        sweep(runner)


def test_a_wholly_clipped_field_is_not_taken_for_a_stale_frame(connect):
    runner = connect()
    runner.rig.place("white")
    bands, _ = sweep(runner, exposure_ms=5000)
    assert [band.counts.min() for band in bands] == [65535] * 11


def test_a_manual_shutter_prompts_to_open_and_to_close(connect):
    runner = connect(shutter={"driver": "manual"})
    sweep(SweepRunner(runner.rig, FEW_BANDS))
    assert [text.split()[0] for text in runner.rig.asked] == ["Uncover", "Cover"]


def test_steps_finer_than_the_filter_tunes_are_refused(connect):
    runner = connect(Protocol(wavelengths_nm="550:553:0.5"), filter={"driver": "emulated-kurios"})
    with pytest.raises(InputError, match=r"gives 550 nm for 550\.5 nm as well"):
        sweep(runner)
