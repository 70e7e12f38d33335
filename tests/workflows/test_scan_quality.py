"""Rig calibration and the verdict on a scan, against faults that the simulator is told to have."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hsiscope.acquisition.devices import Phantom, Region
from hsiscope.acquisition.protocol import Protocol
from hsiscope.core.errors import CalibrationError
from hsiscope.spectra.ruler import tick_step_px
from hsiscope.spectra.sharpness import focus_score
from hsiscope.study.entries import Subject
from hsiscope.workflows.files.opening import open_file
from hsiscope.workflows.scans.rig_calibration import measure_band_shifts, measure_pixel_size_um
from hsiscope.workflows.scans.scanning import scan_specimen
from hsiscope.workflows.scans.simulating import ensure_references
from hsiscope_drivers.simulator.targets import CHART_PATCHES, Card, Patch
from tests.bench import SMALL_SWEEP, bench_of, on_nth_call

MIDDLE = Protocol(
    wavelengths_nm="450:900:25", region=Region(168, 344, 704, 704), reference_frames=1
)


def scanned(runner, study, item, before=lambda rig: None):
    ensure_references(runner, study)
    bench = bench_of(runner.rig)
    bench.hold(item) if isinstance(item, Card) else bench.place(item)
    before(runner.rig)
    return scan_specimen(runner, study, Subject("P", "S")).scan


@pytest.mark.parametrize("binning", [1, 2])
def test_the_ruler_gives_the_simulators_pixel_size(connect, binning):
    assert measure_pixel_size_um(connect(Protocol(binning=binning))) == pytest.approx(25, rel=0.002)


@settings(max_examples=12)
@given(st.floats(9, 40), st.floats(0, np.pi), st.floats(0.12, 0.5))
def test_ticks_are_found_at_any_spacing_and_rotation(step_px, angle, duty):
    rows, cols = np.indices((420, 480)) - 220
    along, across = (
        cols * np.cos(angle) + rows * np.sin(angle),
        rows * np.cos(angle) - cols * np.sin(angle),
    )
    is_tick = (along / step_px % 1 < duty) & (np.abs(across) < 50)
    image = 1000 - 800 * is_tick + np.random.default_rng(0).normal(0, 20, rows.shape)
    assert np.linalg.norm(tick_step_px(image)) == pytest.approx(step_px, rel=0.005)


@pytest.mark.parametrize("item", ["white", "chart", Phantom(1), Phantom(2, "resection")])
def test_no_pixel_size_comes_from_what_is_not_a_ruler(connect, item):
    runner = connect(Protocol())
    runner.rig.place(item)
    with pytest.raises(CalibrationError, match="No ruler was found"):
        tick_step_px(runner.still(550))


def test_band_shift_is_measured_on_a_target_and_taken_out_of_scans(connect, study):
    camera = {"band_shift_px": 10}
    shifts = measure_band_shifts(connect(MIDDLE, camera=camera))
    for wavelength_nm, down, right in shifts:
        assert (down, right) == pytest.approx(
            np.multiply((0.6, 0.8), 10 * (wavelength_nm - 550) / 450), abs=0.35
        )
    scan = scanned(connect(MIDDLE, camera=camera, band_shifts=shifts), study, "chart")
    opened = open_file(scan.path)
    patch = next(each.region for each in CHART_PATCHES if each.name == "grey 80%")
    row, left = patch.top - 168 + 100, patch.left - 344

    def left_edges(cube):
        line = cube.read(rows=slice(row, row + 1), cols=slice(left - 20, left + 20))[:, 0]
        return np.argmax(line > (line[:, :1] + line[:, -1:]) / 2, axis=1)

    assert np.ptp(left_edges(opened.raw)) == 8
    assert np.ptp(left_edges(opened.cube)) <= 1
    assert np.isnan(opened.cube.band(18)[-1]).all()


def test_band_shift_is_not_measured_on_a_blank_tile(connect):
    runner = connect(MIDDLE)
    runner.rig.have_placed = lambda *_: runner.rig.place("white")
    with pytest.raises(CalibrationError, match="too little detail"):
        measure_band_shifts(runner)


def test_the_focus_score_falls_with_blur_and_hardly_moves_with_exposure(connect):
    frames = [connect(MIDDLE, camera={"defocus_px": blur}).still(550) for blur in (0, 1, 3, 8)]
    scores = [focus_score(frame) for frame in frames]
    assert scores == sorted(scores, reverse=True)
    assert scores[0] > 2 * scores[-1]
    assert focus_score(frames[0] // 3) == pytest.approx(scores[0], rel=0.01)


@pytest.mark.parametrize(
    ("protocol", "phantom"),
    [
        (MIDDLE, Phantom(0, "margin")),
        (MIDDLE, Phantom(1, "tumor")),
        (MIDDLE, Phantom(2, "normal")),
        (SMALL_SWEEP, Phantom(1)),
    ],
)
def test_an_ordinary_scan_is_good(connect, study, protocol, phantom):
    quality = scanned(connect(protocol), study, phantom).quality
    assert (quality.verdict, quality.problems) == ("good", ())
    assert quality.movement_px < 1.5


def test_movement_is_measured(connect, study):
    runner = connect(MIDDLE, camera={"creep_px_per_s": 10})
    times_s = []
    clock, camera = runner.rig.context.clock, runner.rig.camera.device

    def note_times(_):
        camera.expose = lambda ms, expose=camera.expose: times_s.append(clock.now_s()) or expose(ms)

    quality = scanned(runner, study, Phantom(1), note_times).quality
    assert quality.movement_px == pytest.approx(10 * (times_s[-1] - times_s[0]), rel=0.1)
    assert quality.verdict == "bad"
    assert "moved" in quality.problems[0]


def test_a_specimen_swapped_mid_sweep_is_bad(connect, study):
    def swap(rig):
        on_nth_call(
            rig.camera.device,
            "expose",
            11,
            lambda expose, ms: (bench_of(rig).place(Phantom(2)), expose(ms))[1],
        )

    assert scanned(connect(MIDDLE), study, Phantom(1), swap).quality.verdict == "bad"


def test_a_band_with_the_light_out_is_bad(connect, study):
    def flicker(rig):
        def in_the_dark(expose, ms):
            bench_of(rig).set_light(False)
            expose(ms)
            bench_of(rig).set_light(True)
            return ms

        on_nth_call(rig.camera.device, "expose", 6, in_the_dark)

    quality = scanned(connect(MIDDLE), study, Phantom(1), flicker).quality
    assert quality.verdict == "bad"
    assert "at 575 nm" in quality.problems[0]


def test_saturation_glare_and_an_empty_field_are_each_named(connect, study):
    mirror = Card(0.3, (Patch("mirror", Region(168, 344, 176, 704), 5.0),))
    quality = scanned(connect(MIDDLE), study, mirror).quality
    assert (quality.verdict, quality.saturated_share) == ("bad", pytest.approx(0.25, abs=0.02))

    corners = [(top, left) for top in range(176, 860, 20) for left in range(352, 1040, 20)]
    glints = Card(0.15, tuple(Patch("glint", Region(*corner, 8, 8), 0.9) for corner in corners))
    quality = scanned(connect(MIDDLE), study, glints).quality
    assert quality.glare_share == pytest.approx(64 / 400, abs=0.04)
    assert "Glare" in quality.problems[0]

    assert "dark or empty" in scanned(connect(MIDDLE), study, "empty").quality.problems[0]


def test_signal_to_noise_agrees_with_the_spread_of_an_even_field(connect, study):
    scan = scanned(connect(MIDDLE), study, Card(0.2))
    values = open_file(scan.path).cube.read()
    expected = (values.mean(axis=(1, 2)) / values.std(axis=(1, 2))).min()
    assert scan.quality.signal_to_noise == pytest.approx(expected, rel=0.1)


@pytest.mark.parametrize(
    ("level", "problem"),
    [
        (lambda nm: 0.6 if nm > 720 else 1, "jumps at 725 nm"),
        (lambda nm: 0.6 if nm == 575 else 1, "jumps at 5"),
    ],
    ids=["second head badly seated", "flicker"],
)
def test_light_that_changes_between_bands_is_bad(connect, study, level, problem):
    def dim(rig):
        bench = bench_of(rig)
        bench.light_during = lambda *times, lit=bench.light_during: {
            nm: lit_s * level(nm) for nm, lit_s in lit(*times).items()
        }

    quality = scanned(connect(SMALL_SWEEP), study, Phantom(1), dim).quality
    assert quality.verdict == "bad"
    assert problem in quality.problems[0]


def test_the_tile_left_in_the_field_is_bad(connect, study):
    assert "only the white tile" in scanned(connect(MIDDLE), study, "white").quality.problems[0]
