"""True against reported margins on full-field phantom resections that the model has not seen.

Each is swept by the simulated instrument, with its noise, and calibrated as a scan is. The
own-normal reference is a separate normal piece of the same patient.

Run from the checkout: python -m tests.benchmarks.margin_table [--model FILE]
"""

import argparse
import math
import tempfile
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy import ndimage

from hsiscope.acquisition.devices import Phantom
from hsiscope.acquisition.protocol import Protocol
from hsiscope.acquisition.rig import Rig
from hsiscope.acquisition.rig_settings import simulator_rig
from hsiscope.acquisition.runner import SweepRunner
from hsiscope.core.cube import StoredCube
from hsiscope.core.errors import ModelError
from hsiscope.margins.result import Finding
from hsiscope.margins.scheme import DEFAULT_SCHEME
from hsiscope.spectra.calibration import ReflectanceCube
from hsiscope.study.study import Study
from hsiscope.workflows.files.opening import open_file
from hsiscope.workflows.margins.cases import measure
from hsiscope.workflows.margins.sources import Source
from hsiscope.workflows.models.assessing import DEMO, load_predictor
from hsiscope.workflows.scans.references import capture_references

SENSOR_PIXEL_MM = 0.025
MODES = ("Own normal", "No reference")
TRUE_CATEGORIES = (*DEFAULT_SCHEME.categories, "no tumor")
STATUSES = (
    *DEFAULT_SCHEME.categories,
    Finding.NO_TUMOR,
    Finding.INDETERMINATE,
    Finding.NOT_ASSESSED,
)


@dataclass(frozen=True)
class Outcome:
    """A distance is infinite where there is no tumor, or none was reported."""

    true_mm: float
    closest_mm: float
    lower_mm: float
    status: str
    cause: str | None

    @classmethod
    def of(cls, true_mm, margins):
        figures = (math.inf if mm is None else mm for mm in (margins.closest_mm, margins.lower_mm))
        return cls(true_mm, *figures, margins.status, margins.cause)

    @property
    def true_category(self):
        return TRUE_CATEGORIES[int(np.digitize(self.true_mm, (1, 5, math.inf)))]


def true_distance_mm(codes):
    """By a distance transform of the phantom's own labels, to the side of the edge's pixel."""
    depth_px = ndimage.distance_transform_edt(codes > 1)[codes == 3]
    return (depth_px.min(initial=math.inf) - 0.5) * SENSOR_PIXEL_MM


def scanned_patients(seeds, binning):
    """Yield each patient's true distance, resection and normal piece."""
    with tempfile.TemporaryDirectory() as folder, Rig(simulator_rig(virtual_clock=True)) as rig:
        runner = SweepRunner(rig, Protocol(binning=binning))
        pair = capture_references(runner, Study.open_or_create(Path(folder)))
        dark, white = (open_file(path).raw for path in (pair.dark, pair.white))

        def sweep():
            counts = np.empty(runner.shape, np.uint16)
            runner.sweep(white.info.exposures_ms, 1, lambda b: np.copyto(counts[b.index], b.counts))
            raw = StoredCube(counts, replace(white.info, tile_reflectance=None))
            return ReflectanceCube(raw, dark, white)

        for seed in seeds:
            true_mm = true_distance_mm(rig.place(Phantom(seed, "resection")).labels.codes)
            resection = sweep()
            rig.place(Phantom(seed, "normal"))
            yield true_mm, resection, sweep()


def predictions(predictor, resection, normal_piece):
    """In each of `MODES`, and whether the reference was refused, so that none was used."""
    features = predictor.read(resection)
    plain = predictor.finish(resection, features)
    try:
        normal = predictor.normal_reference(normal_piece)
    except ModelError:
        return (plain, plain), True
    return (predictor.finish(resection, features, normal), plain), False


def figures(outcomes):
    """Each target's figure. Tumor that is missed altogether counts as an infinite error."""
    with_tumor = [each for each in outcomes if math.isfinite(each.true_mm)]
    far = [each for each in outcomes if each.true_mm > 5]
    return {
        "Median error of closest_mm (mm)": np.median(
            [abs(o.closest_mm - o.true_mm) for o in with_tumor]
        ),
        "True distance under lower_mm (%)": 100
        * np.mean([o.true_mm < o.lower_mm for o in outcomes]),
        "Indeterminate (%)": 100 * np.mean([o.status == Finding.INDETERMINATE for o in outcomes]),
        "Over 5 mm or tumor-free, called under 1 mm (%)": 100
        * np.mean([o.status == STATUSES[0] for o in far]),
    }


def print_tables(outcomes_by_mode):
    for mode, outcomes in outcomes_by_mode.items():
        counts = Counter((each.true_category, each.status) for each in outcomes)
        print(f"\n| {mode}: true \\ reported | {' | '.join(STATUSES)} |")
        print("|---" * (1 + len(STATUSES)) + "|")
        for true in TRUE_CATEGORIES:
            print(f"| {true} | {' | '.join(str(counts[true, each]) for each in STATUSES)} |")
        causes = Counter(str(each.cause) for each in outcomes if each.cause)
        print(f"\nIndeterminate because: {dict(causes)}")
    by_mode = [figures(each) for each in outcomes_by_mode.values()]
    print(f"\n| Figure | Target | {' | '.join(outcomes_by_mode)} |\n|---|---|---|---|")
    for name, target in zip(by_mode[0], (0.5, 5, 25, 10), strict=True):
        print(
            f"| {name} | at most {target} | {' | '.join(f'{each[name]:.3g}' for each in by_mode)} |"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, default=DEMO)
    parser.add_argument("--phantoms", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=910_000)
    parser.add_argument("--binning", type=int, choices=(1, 2, 4), default=1)
    options = parser.parse_args()

    predictor = load_predictor(options.model)
    seeds = range(options.first_seed, options.first_seed + options.phantoms)
    outcomes, refusals = {mode: [] for mode in MODES}, 0
    for true_mm, *cubes in scanned_patients(seeds, options.binning):
        predicted, is_refused = predictions(predictor, *cubes)
        refusals += is_refused
        for mode, each in zip(MODES, predicted, strict=True):
            case = measure(Source(Path(), each.pixel_size_um, True, each))
            outcomes[mode].append(Outcome.of(true_mm, case.margins))
    print(f"Model {predictor.model.id}, seeds {seeds[0]}-{seeds[-1]}, binning {options.binning}")
    print(f"{refusals} normal pieces were refused; those resections were assessed without one.")
    print_tables(outcomes)


if __name__ == "__main__":
    main()
