"""How soon a full frame's overlay is ready, and how fast the papers' networks run.

The papers' networks would take minutes to hours on a full frame, so they are timed on a part of
it. `ma-unet`'s time for the frame is its time for a tile, times the frame's tiles.

Run from the checkout: python -m tests.benchmarks.model_speed
"""

import os
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np

from hsiscope.acquisition.devices import Phantom
from hsiscope.acquisition.protocol import Protocol
from hsiscope.acquisition.rig import Rig
from hsiscope.acquisition.rig_settings import simulator_rig
from hsiscope.acquisition.runner import SweepRunner
from hsiscope.core.cube import StoredCube
from hsiscope.core.labels import LabelImage
from hsiscope.core.threads import keep_blas_single_threaded
from hsiscope.learning.cohort import prepare
from hsiscope.learning.examples import Example
from hsiscope.learning.inference import Predictor
from hsiscope.learning.recipes import recipe_named
from hsiscope.learning.shelf import Shelf
from hsiscope.learning.training import train
from hsiscope.study.entries import Subject
from hsiscope.study.study import Study
from hsiscope.workflows.files.opening import open_file
from hsiscope.workflows.models.assessing import DEMO, load_predictor
from hsiscope.workflows.scans.scanning import scan_specimen
from hsiscope.workflows.scans.simulating import ensure_references

#: At a stride of 128 pixels, 1040 x 1392 takes 8 x 10 tiles.
FRAME_TILES = 80
#: Each network's brief training, and the side of the square that it is timed on.
PAPERS = {
    "ma-unet": (
        {"patch_cells": 32, "patches_per_patient": 30, "epochs": 2, "learning_rate": 5e-4},
        256,
    ),
    "halicek-3d": ({"steps": 3, "batch": 2}, 150),
    "halicek-inception": ({"steps": 20, "batch": 4}, 400),
}


def timed(work, repeats=1):
    times_s = []
    for _ in range(repeats):
        started_s = time.perf_counter()
        result = work()
        times_s.append(time.perf_counter() - started_s)
    return statistics.median(times_s), result


def scan(folder, protocol, predictor):
    """In real time, of a resection that fills the frame."""
    study = Study.open_or_create(folder)
    with Rig(simulator_rig(virtual_clock=True)) as rig:
        ensure_references(SweepRunner(rig, protocol), study)
    with Rig(simulator_rig()) as rig:
        truth = rig.place(Phantom(73_001, "resection"))
        runner = SweepRunner(rig, protocol)
        return scan_specimen(runner, study, Subject("a", "b"), predictor), truth.labels


def square(cube, labels, side):
    """Around the middle of the tumor's border."""
    border = np.argwhere(
        np.diff(labels.codes.astype(int), axis=1) * (labels.codes[:, 1:] == 3) == 1
    )
    top, left = np.clip(border[len(border) // 2] - side // 2, 0, np.array(cube.shape[1:]) - side)
    rows, cols = slice(top, top + side), slice(left, left + side)
    part = StoredCube(cube.read(rows=rows, cols=cols), cube.info)
    return Example("part", "a", part, LabelImage(labels.codes[rows, cols], labels.classes))


def paper(name, cube, labels):
    """The plain form's time, after printing it beside the fast form's."""
    changes, side = PAPERS[name]
    recipe = recipe_named(name, **changes)
    model = train(prepare([square(cube, labels, 400)], recipe, Shelf()), recipe)
    settings = recipe_named(name).model_dump()
    predictor = Predictor(
        type(model)(model.card.model_copy(update={"settings": settings}), model.arrays)
    )
    (member,) = predictor.members
    view = predictor.view(predictor.read(square(cube, labels, side).cube).scene())
    # The forms take turns, so that both meet the same load. The first round warms them up.
    rounds = []
    for is_plain in [False, True] * 4:
        member.plain = is_plain
        rounds.append(timed(lambda: member.probabilities(view)))
    fast_s, plain_s = (statistics.median(s for s, _ in rounds[first::2]) for first in (2, 3))
    (_, fast), (_, plain) = rounds[-2:]
    same = np.mean((fast.argmax(0) == plain.argmax(0))[view.tissue])
    print(
        f"{name}, {side} px square: {fast_s:.2f} s against {plain_s:.2f} s plain, "
        f"{plain_s / fast_s:.1f} times faster (target 2); {same:.2%} of labels the same (99%), "
        f"probabilities within {np.abs(fast - plain)[:, view.tissue].max():.3f}"
    )
    return plain_s


def main():
    keep_blas_single_threaded()
    print(f"Simulated scans; {os.process_cpu_count()} cores")
    predictor = load_predictor(DEMO)
    with tempfile.TemporaryDirectory() as folder:
        result, labels = scan(Path(folder), Protocol(), predictor)
        print(f"Overlay after the last band: {result.overlay_s:.2f} s (target 0.3)")
        file_s, _ = timed(lambda: predictor.predict(open_file(result.scan.path).cube), 5)
        print(f"From a file: {file_s:.2f} s (target 0.7)")
        cube = open_file(result.scan.path).cube

        recipe = recipe_named("lda", quick_bands=12)
        card = train(prepare([Example("a", "a", cube, labels)], recipe, Shelf()), recipe).card
        quick, _ = scan(Path(folder), card.quickened(Protocol()), None)
        print(
            f"Quick sweep: {quick.sweep_s:.2f} s against {result.sweep_s:.2f} s, "
            f"{result.sweep_s / quick.sweep_s:.1f} times faster (target 5)"
        )
        frame_s = FRAME_TILES * {name: paper(name, cube, labels) for name in PAPERS}["ma-unet"]
        print(
            f"Plain ma-unet on the frame: {frame_s:.0f} s, so the default is "
            f"{frame_s / file_s:.0f} times faster from a file (target 200)"
        )


if __name__ == "__main__":
    main()
