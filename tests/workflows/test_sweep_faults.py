"""However a sweep fails: shutter closed, device named, bands kept, and a rig that works again."""

import errno
import shutil
import subprocess
import sys
import threading
from types import SimpleNamespace

import numpy as np
import pytest
import tifffile

from hsiscope.acquisition.devices import Phantom
from hsiscope.core.errors import DeviceError, ModelError, StudyError
from hsiscope.formats import scan_file
from hsiscope.study.entries import Subject
from hsiscope.study.study import Study
from hsiscope.workflows.files.opening import open_file
from hsiscope.workflows.models.assessing import DEMO, load_predictor
from hsiscope.workflows.scans.recording import record_scan
from hsiscope.workflows.scans.references import capture_references
from hsiscope.workflows.scans.scanning import scan_specimen
from tests.bench import SMALL_SWEEP, bench_of, on_nth_call
from tests.drivers.rigs import SHORT_TIMEOUT_S

SUBJECT = Subject("P1", "S1")
EMULATED = {
    "filter": {"driver": "emulated-varispec", "reply_timeout_s": SHORT_TIMEOUT_S},
    "shutter": {"driver": "emulated-sc10", "reply_timeout_s": SHORT_TIMEOUT_S},
}


@pytest.fixture(scope="module")
def predictor():
    return load_predictor(DEMO)


def during_fourth_exposure(rig, fault):
    on_nth_call(rig.camera.device, "expose", 4, lambda expose, ms: (fault(), expose(ms))[1])


def pull_cable(rig):
    during_fourth_exposure(rig, rig.filters[0].device.emulator.unplug)


def garble_reply(rig):
    rig.filters[0].device.emulator.garble_reply("W ?", skip=4)


def lose_reply(rig):
    rig.filters[0].device.emulator.drop_reply("W ?", skip=4)


def drop_frame(rig):
    on_nth_call(rig.camera.device, "read", 5, lambda read: read()[:0])


def repeat_frame(rig):
    camera, frames = rig.camera.device, []
    camera.read = lambda read=camera.read: frames.append(read()) or frames[:4][-1].copy()


def crash_driver(rig):
    on_nth_call(rig.camera.device, "read", 5, lambda read: 1 / 0)


def hang_camera(rig):
    camera = rig.camera.device

    def lose_patience(expose, exposure_ms):
        camera.timeout_s = 0.2  # only for the call that hangs, however busy the machine is
        return expose(exposure_ms)

    on_nth_call(camera, "expose", 5, lose_patience)
    on_nth_call(camera, "read", 5, lambda _: rig.woken.wait(60))


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (pull_cable, r"^Filter \(emulated-varispec\)"),
        (garble_reply, r"^Filter \(emulated-varispec\)"),
        (lose_reply, r"^Filter \(emulated-varispec\)"),
        (drop_frame, r"^Camera \(simulator\): it dropped a frame"),
        (repeat_frame, r"^Camera \(simulator\): it sent the previous frame again"),
        (crash_driver, r"^Camera \(simulator\): the driver failed: ZeroDivisionError"),
        (hang_camera, r"^Camera \(simulator\): no answer within 0.2 s"),
    ],
)
def test_a_device_fault_mid_sweep(connect, study, fault, message):
    runner = connect(**EMULATED)
    rig = runner.rig
    rig.woken = threading.Event()
    capture_references(runner, study)
    fault(rig)
    with pytest.raises(DeviceError, match=message + ".*4 of 11 bands were kept as an incomplete"):
        record_scan(runner, study, SUBJECT)

    assert not bench_of(rig).is_lit
    (scan,) = study.scans()
    assert (scan.bands, scan.complete) == (4, False)
    cube = open_file(scan.path).cube
    assert (cube.info.wavelengths_nm, cube.info.complete) == ((500, 520, 540, 560), False)
    np.testing.assert_allclose(cube.read().mean(axis=(1, 2)), 0.99, atol=0.01)
    assert tifffile.imread(scan.path).shape == (4, 176, 176)
    rig.close()
    rig.woken.set()
    assert record_scan(connect(**EMULATED), study, SUBJECT).scan.complete


def test_a_shutter_that_fails_as_well_is_said_to_be_open(connect, study):
    runner = connect(**EMULATED)
    capture_references(runner, study)
    emulators = [runner.rig.shutter.device.emulator, runner.rig.filters[0].device.emulator]
    during_fourth_exposure(runner.rig, lambda: [each.unplug() for each in emulators])
    with pytest.raises(DeviceError, match=r"^Filter.*Shutter \(emulated-sc10\).*may still be open"):
        record_scan(runner, study, SUBJECT)


def test_a_whole_scan_keeps_its_result_when_only_the_shutter_fails(connect, study, predictor):
    runner = connect(SMALL_SWEEP, shutter=EMULATED["shutter"])
    capture_references(runner, study)
    runner.rig.place(Phantom(1))
    during_fourth_exposure(runner.rig, runner.rig.shutter.device.emulator.unplug)
    with pytest.raises(DeviceError, match=r"^Shutter.*may still be open.*The scan is complete"):
        scan_specimen(runner, study, SUBJECT, predictor)
    (scan,) = study.scans()
    assert scan.complete
    assert scan.prediction.exists()


def test_an_incomplete_scan_is_never_classified(connect, study, predictor):
    runner = connect(SMALL_SWEEP)
    capture_references(runner, study)
    on_nth_call(runner.rig.camera.device, "read", 91, lambda read: read()[:0])
    with pytest.raises(DeviceError, match="90 of 91"):
        scan_specimen(runner, study, SUBJECT, predictor)
    (scan,) = study.scans()
    assert scan.prediction is None
    with pytest.raises(ModelError, match="incomplete"):
        predictor.predict(open_file(scan.path).cube)


def test_a_disk_with_no_room_is_refused_before_the_sweep(connect, study, monkeypatch):
    runner = connect()
    capture_references(runner, study)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=5_000_000))
    with pytest.raises(StudyError, match="has 5 MB free"):
        record_scan(runner, study, SUBJECT)
    assert study.scans() == []


def test_a_disk_that_fills_mid_sweep_keeps_what_was_written(connect, study, monkeypatch):
    runner = connect()
    capture_references(runner, study)
    append = scan_file.ScanWriter.append

    class FullAfterHalf:
        def __init__(self, file):
            self.file = file

        def __getattr__(self, name):
            return getattr(self.file, name)

        def write(self, data):
            self.file.write(bytes(data)[: data.nbytes // 2])
            raise OSError(errno.ENOSPC, "No space left on device")

    def append_until_full(writer, *band):
        if writer.bands_committed < 4:
            return append(writer, *band)
        with monkeypatch.context() as patch:
            patch.setattr(writer, "_file", FullAfterHalf(writer._file))
            return append(writer, *band)

    monkeypatch.setattr(scan_file.ScanWriter, "append", append_until_full)
    with pytest.raises(StudyError, match=r"disk.*No space left.*4 of 11 bands were kept"):
        record_scan(runner, study, SUBJECT)
    assert not bench_of(runner.rig).is_lit
    assert open_file(study.scans()[0].path).cube.shape[0] == 4


DIES_AFTER_SIX_BANDS = """
import os, sys
from pathlib import Path
from tests.workflows.test_sweep_faults import SUBJECT, Study, record_scan
from tests.bench import FEW_BANDS, rig_with
from hsiscope.acquisition.rig import Rig
from hsiscope.acquisition.runner import SweepRunner

runner = SweepRunner(Rig(rig_with()), FEW_BANDS)
runner.rig.place("white")
die = lambda band: band.index == 5 and os.kill(os.getpid(), 9)
record_scan(runner, Study(Path(sys.argv[1])), SUBJECT, on_band=die)
"""


def test_a_killed_process_leaves_its_bands_marked_incomplete(connect, study, pytestconfig):
    capture_references(connect(), study)
    command = [sys.executable, "-c", DIES_AFTER_SIX_BANDS, study.folder]
    assert subprocess.run(command, cwd=pytestconfig.rootpath).returncode in (9, -9)
    (scan,) = Study(study.folder).scans()
    cube = open_file(scan.path).cube
    assert (cube.shape[0], cube.info.complete, scan.complete) == (6, False, False)
    np.testing.assert_allclose(cube.read().mean(axis=(1, 2)), 0.99, atol=0.01)
    assert record_scan(connect(), study, SUBJECT).scan.complete
