"""How well, and how soon, phantom sections register: `python -m tests.benchmarks.registration`.

The seeds were not used to set the method's constants. The baseline is the best affine fit of the
outlines. Errors are medians over each section's tissue, in mm on the specimen.
"""

import time
from contextlib import suppress
from dataclasses import replace

import numpy as np

from hsiscope.core.cube import CubeInfo
from hsiscope.core.threads import single_threaded_blas
from hsiscope.histology.pose import NeedsLandmarks
from hsiscope.histology.slide import Slide
from hsiscope.workflows.review.registering import SlideMatch
from tests.histology.phantom_slides import cut_section, errors_mm, specimen_picture

SEEDS = range(100, 120)
NONE = np.zeros((0, 4))
CLICK_ERROR_PX = 2


def match_of(picture, section):
    slide = Slide(section.picture, section.picture.shape[1::-1])
    return SlideMatch(picture, CubeInfo(pixel_size_um=25), slide, None)


def summary(values):
    within = f"{np.sum(np.less_equal(values, 0.25))} of {len(values)} within 0.25"
    return f"{np.median(values):.2f} (worst {max(values):.2f}; {within})"


def measure(piece):
    found = {
        name: [] for name in ("affine", "automatic", "no shared pattern", "8 landmarks", "reported")
    }
    times_s, asked, forced, earlier = {"automatic": [], "8 landmarks": []}, 0, 0, None
    for seed in SEEDS:
        picture, types = specimen_picture(seed, piece)
        section, plain = cut_section(types, seed), cut_section(types, seed, stained=False)
        clicked = section.pairs(8) + np.random.default_rng(seed).normal(0, CLICK_ERROR_PX, (8, 4))
        for name, slide, landmarks in (
            ("automatic", section, NONE),
            ("no shared pattern", plain, NONE),
            ("8 landmarks", section, clicked),
        ):
            started_s = time.perf_counter()
            try:
                alignment = match_of(picture, slide).align(landmarks)
            except NeedsLandmarks:
                asked += name == "automatic"
                continue
            times_s.get(name, []).append(time.perf_counter() - started_s)
            warp = alignment.registration.warp
            found[name].append(np.median(errors_mm(warp, slide)))
            if name == "automatic":
                found["affine"].append(
                    np.median(errors_mm(replace(warp, weights=0 * warp.weights), slide))
                )
        found["reported"].append(alignment.error_mm)
        if earlier is not None:
            with suppress(NeedsLandmarks):
                match_of(earlier, section).align(NONE)
                forced += 1
        earlier = picture
    print(
        f"{piece} pieces: asked for landmarks {asked} of {len(SEEDS)} times; "
        f"accepted another specimen's slide {forced} of {len(SEEDS) - 1} times"
    )
    for name, values in found.items():
        print(f"  {name:<18} {summary(values)}")
    for name, values in times_s.items():
        print(f"  {name:<18} {np.median(values):.1f} s (slowest {max(values):.1f} s)")


if __name__ == "__main__":
    with single_threaded_blas():
        for each in ("margin", "resection"):
            measure(each)
