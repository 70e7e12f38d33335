"""Oxygenation and the quick classifier: `python -m tests.benchmarks.review_accuracy`."""

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from hsiscope.core.labels import STANDARD_CLASSES, LabelImage
from hsiscope.spectra.maps import make_map
from hsiscope.spectra.reduction import Overview
from hsiscope.spectra.suggesting import QuickClassifier
from tests.spectra.phantom_cubes import phantom_cube, strokes

SEEDS = range(100, 120)


def main():
    pairs, right = {"oxygenation": [], "blood": []}, {"quick classifier": [], "per-pixel LDA": []}
    for seed in SEEDS:
        cube, truth = phantom_cube(seed)
        codes, tissue = truth["codes"], (truth["codes"] > 1) & ~truth["glare"]
        for name, kind in (("oxygenation", "oxygenation"), ("blood", "haemoglobin")):
            pairs[name].append([make_map(cube, kind).values[0][tissue], truth[name][tissue]])
        drawn, spectra = strokes(codes, seed), np.log(cube.read().clip(0.01)).transpose(1, 2, 0)
        found = QuickClassifier(Overview.of(cube)).suggest(LabelImage(drawn, STANDARD_CLASSES))
        lda = LinearDiscriminantAnalysis("lsqr", "auto").fit(spectra[drawn > 0], drawn[drawn > 0])
        unseen = tissue & (drawn == 0)
        right["quick classifier"].append(np.mean(found.codes[unseen] == codes[unseen]))
        right["per-pixel LDA"].append(np.mean(lda.predict(spectra[unseen]) == codes[unseen]))
    for name, listed in pairs.items():
        fitted, true = np.hstack(listed)
        has_fit = np.isfinite(fitted)
        fitted, true = fitted[has_fit], true[has_fit]
        print(f"{name}: r = {np.corrcoef(fitted, true)[0, 1]:.2f}, {has_fit.mean():.0%} fitted")
        if name == "oxygenation":
            typical, most = np.percentile(np.abs(fitted - true), [50, 95])
            guess = np.median(np.abs(true - np.median(true)))
            print(
                f"  error {typical:.1f} points (95% within {most:.0f}; bias "
                f"{np.median(fitted - true):+.1f}); a constant guess: {guess:.1f}"
            )
    for name, shares in right.items():
        print(f"{name}, 3 strokes each: {np.mean(shares):.0%} right (worst {min(shares):.0%})")


if __name__ == "__main__":
    main()
