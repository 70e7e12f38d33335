"""Each of the papers' full-size networks fits a few patches, with its own optimiser.

Run from the checkout: python -m tests.benchmarks.model_papers
"""

import numpy as np

from hsiscope.acquisition.devices import Phantom, Region
from hsiscope.core.cube import CubeInfo, StoredCube
from hsiscope.core.labels import STANDARD_CLASSES, LabelImage
from hsiscope.learning.cohort import prepare
from hsiscope.learning.examples import Example
from hsiscope.learning.recipes import recipe_named
from hsiscope.learning.run import Run
from hsiscope.learning.shelf import Shelf
from hsiscope.learning.training import train
from hsiscope_drivers.simulator.phantom import build_specimen
from hsiscope_drivers.simulator.scene import slices_of

WAVELENGTHS_NM = tuple(np.arange(450.0, 901, 5).tolist())
PATCH = Region(500, 680, 25, 50)
#: Only the length of training and the batch are changed, and the side of the U-Net's patches.
BRIEF = {
    "ma-unet": {"patch_cells": 16, "patches_per_patient": 12, "epochs": 10},
    "halicek-3d": {"steps": 120, "batch": 2},
    "halicek-inception": {"steps": 200, "batch": 2},
    "halicek-inception-multiclass": {"steps": 120, "batch": 2},
}


def example(patient, piece):
    specimen = build_specimen(Phantom(patient, piece))
    values = np.array([specimen.reflectance(each, PATCH) for each in WAVELENGTHS_NM])
    labels = LabelImage(specimen.truth.labels.codes[slices_of(PATCH)], STANDARD_CLASSES)
    return Example(
        piece, "a", StoredCube(values, CubeInfo(WAVELENGTHS_NM, 25, "reflectance")), labels
    )


def main():
    examples = [example(3, "tumor"), example(4, "normal")]
    for name, changes in BRIEF.items():
        recipe, points = recipe_named(name, **changes), []
        train(prepare(examples, recipe, Shelf()), recipe, run=Run(on_point=points.append))
        losses = " ".join(f"{each.loss:.3f}" for each in points)
        print(f"{name}: loss every 20 steps {losses} (chance is 0.693)", flush=True)


if __name__ == "__main__":
    main()
