from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from hsiscope.acquisition.conditions import conditions_of, why_unusable
from hsiscope.acquisition.devices import Phantom, Region
from hsiscope.acquisition.protocol import Protocol
from hsiscope.core.errors import CalibrationError, DeviceError, InputError
from hsiscope.study.entries import Subject
from hsiscope.workflows.files.opening import open_file
from hsiscope.workflows.scans.recording import record_scan
from hsiscope.workflows.scans.references import capture_references
from hsiscope_drivers.simulator.targets import CHART_PATCHES, Card, Patch
from tests.bench import FEW_BANDS, bench_of

SUBJECT = Subject("P1", "S1")


def changed(protocol=FEW_BANDS, **changes):
    return Protocol(**{**dict(protocol), **changes})


def with_white_replaced(runner, put):
    """The operator was asked for the tile, and `put` is what they did."""
    runner.rig.have_placed = lambda *_: put(bench_of(runner.rig))
    return runner


def test_a_target_of_known_reflectance_comes_back_within_its_noise(connect, study):
    runner = connect(Protocol(wavelengths_nm="450:900:25"), camera={"lamp_drift": 0})
    capture_references(runner, study)
    runner.rig.place("chart")
    cube = open_file(record_scan(runner, study, SUBJECT).scan.path).cube
    for patch in CHART_PATCHES:
        top, left, rows, cols = patch.region
        values = cube.read(rows=slice(top, top + rows), cols=slice(left, left + cols)).astype(float)
        known = np.array([patch.reflectance(nm) for nm in cube.info.wavelengths_nm])
        noise = values.std(axis=(1, 2))
        assert np.all(noise < 0.015)
        # The mean of 57,600 pixels is held to a twentieth of one pixel's noise.
        assert np.all(np.abs(values.mean(axis=(1, 2)) - known) < noise / 20), patch.name


def test_the_tiles_certificate_scales_each_band(connect, study):
    runner = connect(white_reflectance=((400, 0.9), (800, 0.5)), camera={"lamp_drift": 0})
    capture_references(runner, study)
    cube = open_file(record_scan(runner, study, SUBJECT).scan.path).cube
    np.testing.assert_allclose(cube.read().mean(axis=(1, 2)), np.linspace(0.8, 0.6, 11), atol=0.002)


@pytest.mark.parametrize(
    ("protocol", "put", "message"),
    [
        (changed(exposure_ms=50), lambda bench: bench.place("white"), "white is saturated"),
        (changed(exposure_ms=0.01), lambda bench: bench.place("white"), "white is too dim"),
        (
            Protocol(reference_frames=1, wavelengths_nm="450:900:150"),
            lambda bench: bench.place("empty"),
            "too dim",
        ),
        (FEW_BANDS, lambda bench: bench.place("empty"), "too dim|is it the tile"),
        (FEW_BANDS, lambda bench: bench.place(Phantom(3)), "not an even tile|saturated"),
        (FEW_BANDS, lambda bench: bench.place("chart"), "not an even tile"),
        (
            FEW_BANDS,
            lambda bench: bench.hold(Card(0.03, (Patch("tile", Region(0, 0, 1040, 900), 0.99),))),
            "not an even tile",
        ),
        (
            FEW_BANDS,
            lambda bench: bench.hold(
                Card(0, (Patch("red", Region(0, 0, 1040, 1392), 0.1, 0.5, 680, 45),))
            ),
            "spectrum of tissue",
        ),
    ],
    ids=[
        "saturated",
        "dim",
        "no tile",
        "no tile, binned",
        "specimen",
        "chart",
        "tile's edge",
        "even tissue",
    ],
)
def test_a_bad_white_is_refused_and_not_kept(connect, study, protocol, put, message):
    if "is it the tile" in message:
        capture_references(connect(protocol), study)
    before = study.references(), set(study.folder.rglob("*.tif"))
    runner = with_white_replaced(connect(protocol), put)
    with pytest.raises(CalibrationError, match=f"({message}).*capture the references again"):
        capture_references(runner, study)
    assert (study.references(), set(study.folder.rglob("*.tif"))) == before
    assert not bench_of(runner.rig).is_lit


@pytest.mark.parametrize("leak", [1.0, 0.03])
def test_a_dark_with_light_in_it_is_refused(connect, study, leak):
    runner = connect()
    bench = bench_of(runner.rig)
    runner.rig.shutter.device.set_open = lambda is_open: (
        bench.set_light(True) or is_open or bench.hold(Card(0.99 * leak))
    )
    with pytest.raises(CalibrationError, match="dark has light in it"):
        capture_references(runner, study)
    assert study.references() == []


def test_a_halogen_lamp_passes_as_a_white(connect, study):
    pair = capture_references(connect(camera={"lamp": "halogen"}), study)
    assert study.references() == [pair]


def test_a_scan_without_references_is_refused(connect, study):
    with pytest.raises(CalibrationError, match="no dark and white references"):
        record_scan(connect(), study, SUBJECT)
    assert study.scans() == []


@pytest.mark.parametrize(
    ("protocol", "rig", "message"),
    [
        (changed(exposure_ms=0.4), {}, "exposure automatic, and it is now 0.4 ms"),
        (changed(gain=2), {}, "gain 1, and it is now 2"),
        (changed(binning=2), {}, "binning 4 x 4, and it is now 2 x 2"),
        (changed(region=(168, 348, 704, 704)), {}, "column 344, and it is now .* column 348"),
        (changed(wavelengths_nm="500:700:10"), {}, "wavelengths 500:700:20"),
        (FEW_BANDS, {"camera": {"seed": 5}}, "another rig"),
        (FEW_BANDS, {"white_reflectance": 0.9}, "another white tile"),
        (FEW_BANDS, {"reference_lifetime_h": 1e-9}, "expire after"),
    ],
)
def test_references_serve_only_the_conditions_they_were_taken_in(
    connect, study, protocol, rig, message
):
    capture_references(connect(), study)
    with pytest.raises(CalibrationError, match=message):
        record_scan(connect(protocol, **rig), study, SUBJECT)


def test_an_older_pair_still_serves_its_own_protocol_and_is_stored_once(connect, study):
    first = capture_references(connect(), study)
    capture_references(connect(changed(binning=8)), study)
    scans = [record_scan(connect(changed(frames=n)), study, SUBJECT).scan for n in (1, 2)]
    assert [scan.references_id for scan in scans] == [first.id] * 2
    assert len(list((study.folder / "references").iterdir())) == 4


@pytest.mark.parametrize(
    ("age_h", "reason"), [(3.9, None), (4.1, "4.1 h old"), (-1, "dated in the future")]
)
def test_references_expire(connect, age_h, reason):
    conditions, now = conditions_of(connect()), datetime.now(UTC)
    found = why_unusable(conditions, now - timedelta(hours=age_h), conditions, now, 4)
    assert found is None if reason is None else reason in found


def test_a_camera_that_no_longer_gives_the_whites_exposure_stops_the_scan(connect, study):
    runner = connect()
    capture_references(runner, study)
    camera = runner.rig.camera.device
    camera.expose = lambda ms, expose=camera.expose: expose(ms * 1.5)
    with pytest.raises(DeviceError, match="where the references had"):
        record_scan(runner, study, SUBJECT)


def test_a_refused_capture_retires_the_pair_before_it(connect, study):
    capture_references(connect(), study)
    with pytest.raises(CalibrationError, match="saturated"):
        capture_references(connect(changed(exposure_ms=50)), study)
    assert record_scan(connect(), study, SUBJECT).scan.complete
    dimmed = with_white_replaced(connect(), lambda bench: bench.hold(Card(0.2)))
    with pytest.raises(CalibrationError, match="5 times dimmer"):
        capture_references(dimmed, study)
    with pytest.raises(CalibrationError, match="last attempt was refused"):
        record_scan(connect(), study, SUBJECT)
    capture_references(connect(), study)
    assert record_scan(connect(), study, SUBJECT).scan.complete


def test_a_manual_shutter_can_be_rehearsed_on_the_simulator(connect, study):
    runner = connect(shutter={"driver": "manual"})
    assert capture_references(runner, study) in study.references()
    assert len(runner.rig.asked) == 2


def test_a_band_shift_table_that_is_too_short_is_refused_before_the_white(connect, study):
    with pytest.raises(InputError, match="Measure the band shift again"):
        capture_references(connect(band_shifts=((550, 0, 0), (700, 1, 1))), study)
