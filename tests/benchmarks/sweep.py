"""Sweep time, Cancel and endurance, on full frames. `python -m tests.benchmarks.sweep [PART]`"""

import gc
import statistics
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import tifffile

from hsiscope.acquisition.protocol import Protocol
from hsiscope.acquisition.rig import Rig
from hsiscope.acquisition.runner import SweepRunner
from hsiscope.core.errors import Cancelled
from hsiscope.study.entries import Subject
from hsiscope.study.study import Study
from hsiscope.workflows.files.opening import open_file
from hsiscope.workflows.models.assessing import DEMO, load_predictor
from hsiscope.workflows.scans.recording import record_scan
from hsiscope.workflows.scans.references import capture_references
from hsiscope.workflows.scans.scanning import scan_specimen
from hsiscope.workflows.scans.simulating import phantom_for
from tests.bench import rig_with
from tests.drivers.rigs import DEMO_CAMERA

EXPOSURE_MS = 20
PROTOCOL = Protocol(exposure_ms=EXPOSURE_MS)
SUBJECT = Subject("benchmark", "resection")


def rigs():
    heads = [{"driver": "emulated-varispec", "head": h} for h in ("visible", "near-infrared")]
    for readout_ms in (100, 10):
        yield "simulator", readout_ms, rig_with(False, camera={"readout_ms": readout_ms})
        properties = {**DEMO_CAMERA["properties"], "ReadoutTime": str(readout_ms)}
        camera = {**DEMO_CAMERA, "driver": "micromanager", "properties": properties}
        yield "DemoCamera + VariSpec", readout_ms, rig_with(False, camera=camera, filter=heads)


def connected(settings):
    rig = Rig(settings, ask=lambda instruction: None)  # heads are swapped in no time
    rig.place(phantom_for(SUBJECT))
    return rig


def plain_loop_s(rig, folder):
    """Tune, wait, snap, save."""
    camera = rig.camera.device
    rig.shutter.device.set_open(True)
    started_s = time.perf_counter()
    for wavelength_nm in PROTOCOL.wavelengths_nm:
        head = rig.head_for(wavelength_nm).device
        head.tune(wavelength_nm)
        while (left_s := head.settling_left_s()) > 0:
            time.sleep(left_s)
        camera.expose(EXPOSURE_MS)
        tifffile.imwrite(folder / f"{wavelength_nm:g}.tif", camera.read())
    return time.perf_counter() - started_s


def sweep_time(folder):
    print("rig, readout: limit | hsiscope (worst of 3) | plain loop")
    study = Study.open_or_create(folder)
    for name, readout_ms, settings in rigs():
        settling_ms = [50 if nm <= 720 else 150 for nm in PROTOCOL.wavelengths_nm]
        limit_s = sum(EXPOSURE_MS + max(each, readout_ms) for each in settling_ms) / 1000
        with connected(settings) as rig:
            runner = SweepRunner(rig, PROTOCOL)
            own_s = max(
                record_scan(runner, study, SUBJECT, calibrated=False).sweep_s for _ in "abc"
            )
            plain_s = plain_loop_s(rig, folder)
        print(
            f"{name}, {readout_ms} ms: {limit_s:.2f} s | {own_s:.2f} s ({own_s / limit_s:.3f} x) "
            f"| {plain_s:.2f} s ({plain_s / limit_s:.3f} x)"
        )


def cancel_time(folder):
    print("rig, readout: from Cancel until the shutter is closed | until the scan is sealed")
    study, rng = Study.open_or_create(folder), np.random.default_rng(0)
    for name, readout_ms, settings in rigs():
        with connected(settings) as rig:
            delays_s = np.array([cancel_once(rig, study, rng.uniform(0.3, 2)) for _ in range(8)])
        closed_s, sealed_s = delays_s.max(axis=0)
        print(f"{name}, {readout_ms} ms, worst of 8: {closed_s:.3f} s | {sealed_s:.3f} s")


def cancel_once(rig, study, after_s):
    cancel, times_s, shutter = threading.Event(), {}, rig.shutter.device

    def set_open(is_open):
        type(shutter).set_open(shutter, is_open)
        times_s["shutter"] = time.perf_counter()

    shutter.set_open = set_open
    threading.Timer(
        after_s, lambda: (times_s.update(cancel=time.perf_counter()), cancel.set())
    ).start()
    with suppress(Cancelled):
        record_scan(SweepRunner(rig, PROTOCOL, cancel), study, SUBJECT, calibrated=False)
    return times_s["shutter"] - times_s["cancel"], time.perf_counter() - times_s["cancel"]


def endurance(folder):
    study, predictor, process = Study.open_or_create(folder), load_predictor(DEMO), psutil.Process()
    samples, peak_mb = [], [0.0]

    def note_peak(*_):
        peak_mb[0] = max(peak_mb[0], process.memory_info().rss / 1e6)

    with Rig(rig_with()) as rig:
        runner = SweepRunner(rig, Protocol())
        capture_references(runner, study)
        for number in range(200):
            subject = Subject(f"P{number}", "resection")
            rig.place(phantom_for(subject))
            scan = scan_specimen(runner, study, subject, predictor, progress=note_peak).scan
            assert open_file(scan.path).cube.shape == (91, 1040, 1392)
            assert scan.complete
            for file in (scan.path, *scan.prediction.parent.iterdir()):
                file.unlink()
            gc.collect()
            samples.append(
                (process.memory_info().rss / 1e6, process.num_threads(), process.num_fds())
            )
    for name, part in (("scans 11-30", samples[10:30]), ("scans 181-200", samples[-20:])):
        memory_mb, threads, handles = map(statistics.median, zip(*part, strict=True))
        print(f"{name}: {memory_mb:.0f} MB resident, {threads:g} threads, {handles:g} open files")
    print(f"peak during a sweep, mapped files included: {peak_mb[0]:.0f} MB")


if __name__ == "__main__":
    parts = {"time": sweep_time, "cancel": cancel_time, "endurance": endurance}
    for part in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[part](Path(scratch))
