"""The default recipe on real labelled scenes, through the command line, beside an RBF SVM.

Alternate 12 x 12 pixel squares are labelled. The rest is scored, at least 3 pixels from them.

Run from the checkout: python -m tests.benchmarks.model_real_scenes DATA_FOLDER [train's options]
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import tifffile
from scipy import io, ndimage
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from hsiscope.workflows.files.opening import open_file


def indian_pines(data):
    folder = data / "indian-pines"
    truth = np.load(folder / "Indian_pines_gt.npy").astype(np.uint8)
    return (
        folder / "Indian_pines_corrected.npy",
        truth,
        ["--wavelengths", folder / "wavelengths.csv"],
    )


def jasper_ridge(data):
    """Each pixel is labelled with its largest fraction."""
    folder = data / "jasper-ridge"
    fractions = io.loadmat(folder / "end4.mat")["A"]
    truth = (fractions.argmax(axis=0).reshape(100, 100).T + 1).astype(np.uint8)
    return next(folder.glob("*.hdr")), truth, []


def squares(truth):
    """The pixels to train on, and those to score."""
    rows, cols = np.indices(truth.shape)
    is_shown = (rows // 12 + cols // 12) % 2 == 0
    return is_shown & (truth > 0), (ndimage.distance_transform_edt(~is_shown) >= 3) & (truth > 0)


def accuracy(scene, folder, run, *options):
    cube, truth, reading = scene
    shown, scored = squares(truth)
    np.save(folder / "labels.npy", truth * shown)
    (folder / "set.csv").write_text(f"patient,cube,labels\nscene,{cube.resolve()},labels.npy\n")
    classes = ",".join(f"{code}=class {code}" for code in range(1, truth.max() + 1))
    model = folder / "model.safetensors"
    run("train", folder / "set.csv", "--out", model, "--classes", classes, *reading, *options)
    (written,) = run("predict", cube, "--model", model, "--out", folder, *reading)["predictions"]
    return np.mean(tifffile.imread(written["labels"])[scored] == truth[scored])


def svm_accuracy(scene):
    cube, truth, _ = scene
    spectra = np.nan_to_num(open_file(cube).cube.read()).transpose(1, 2, 0)
    shown, scored = squares(truth)
    svm = make_pipeline(StandardScaler(), SVC(C=100)).fit(spectra[shown], truth[shown])
    return svm.score(spectra[scored], truth[scored])


def hsiscope(*arguments):
    command = [sys.executable, "-m", "hsiscope", *map(str, arguments), "--json"]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


def main():
    data, *options = sys.argv[1:]
    for name, load in (("Indian Pines", indian_pines), ("Jasper Ridge", jasper_ridge)):
        scene, started_s = load(Path(data)), time.monotonic()
        with tempfile.TemporaryDirectory() as folder:
            ours = accuracy(scene, Path(folder), hsiscope, *options)
        took_s = time.monotonic() - started_s
        print(f"{name}: accuracy {ours:.3f} in {took_s:.0f} s; RBF SVM {svm_accuracy(scene):.3f}")


if __name__ == "__main__":
    main()
