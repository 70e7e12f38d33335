"""Killing a program at random moments while it scans, labels and exports."""

import multiprocessing
import time
from collections import Counter
from contextlib import suppress

import numpy as np

from hsiscope.acquisition.rig import Rig
from hsiscope.acquisition.runner import SweepRunner
from hsiscope.core.errors import InputError
from hsiscope.core.labels import STANDARD_CLASSES, LabelImage
from hsiscope.formats.label_image import read_labels
from hsiscope.study.entries import Subject
from hsiscope.study.study import Study
from hsiscope.study.verification import verify_study
from hsiscope.workflows.files.opening import open_file
from hsiscope.workflows.files.releasing import export_shown
from hsiscope.workflows.files.viewing import load_for_viewing
from hsiscope.workflows.scans.recording import record_scan
from hsiscope.workflows.scans.simulating import ensure_references, phantom_for
from tests.bench import FEW_BANDS, rig_with

SUBJECT = Subject("P", "margin")


def work(folder, pipe):
    """Says what it has saved only after the call that saves it has returned."""
    study = Study(folder / "study")
    with Rig(rig_with()) as rig:
        runner = SweepRunner(rig, FEW_BANDS)
        ensure_references(runner, study)
        rig.place(phantom_for(SUBJECT))
        while True:
            scan = record_scan(
                runner,
                study,
                SUBJECT,
                on_band=lambda band: pipe.send(("band", band.scan.id, band.index)),
            ).scan
            pipe.send(("scan", scan.id, None))
            for code in (1, 2, 3):
                codes = np.full(runner.shape[1:], code, np.uint8)
                study.add_labels(scan.id, LabelImage(codes, STANDARD_CLASSES), "brush")
                pipe.send(("labels", scan.id, code))
            for ending in ("ome.tif", "hdr"):
                export_shown(load_for_viewing(scan.path), folder / "out" / f"{scan.id}.{ending}")
                pipe.send(("export", scan.id, ending))
            pipe.send(("round", scan.id, None))


def require_kept(folder, reported):
    study = Study(folder / "study")
    for kind, scan_id, detail in reported:
        scan = study.scan(scan_id)
        if kind == "band":
            assert open_file(scan.path).cube.shape[0] > detail
        elif kind == "scan":
            assert scan.complete
        elif kind == "labels":
            assert (
                read_labels(study.label_revisions(scan_id)[detail - 1].path).codes == detail
            ).all()
        elif kind == "export":
            assert (folder / "out" / f"{scan_id}.{detail}").exists()
    for scan in study.scans():
        for path in (folder / "out" / f"{scan.id}.{ending}" for ending in ("ome.tif", "hdr")):
            if path.exists():
                shown = load_for_viewing(path)
                np.testing.assert_array_equal(
                    shown.opened.cube.read(), open_file(scan.path).cube.read()
                )
                assert (shown.labels.codes == 3).all()
                path.unlink()
        if not scan.complete:
            with suppress(InputError):  # it stopped before its first band
                assert (open_file(scan.path).raw.stored.max(axis=(1, 2)) > 0).all()
    assert verify_study(study.folder).problems == []


def kill_repeatedly(folder, times, seed=0):
    """Return how often each step was the last to be reported."""
    has_server = "forkserver" in multiprocessing.get_all_start_methods()
    context = multiprocessing.get_context("forkserver" if has_server else "spawn")
    if has_server:
        context.set_forkserver_preload([__name__, "hsiscope.workflows.margins.cases"])
    Study.open_or_create(folder / "study")
    random, last_steps = np.random.default_rng(seed), Counter()
    for _ in range(times):
        ours, theirs = context.Pipe(duplex=False)
        process = context.Process(target=work, args=(folder, theirs))
        process.start()
        theirs.close()
        # The first round is timed, and the kill falls anywhere in the next.
        reported, start_s = [ours.recv()], time.perf_counter()
        while reported[-1][0] != "round":
            reported.append(ours.recv())
        time.sleep(random.uniform(0, time.perf_counter() - start_s))
        process.kill()
        process.join()
        with ours, suppress(EOFError, OSError):
            while True:
                reported.append(ours.recv())
        assert process.exitcode != 1
        last_steps[reported[-1][0]] += 1
        require_kept(folder, reported)
    return last_steps
