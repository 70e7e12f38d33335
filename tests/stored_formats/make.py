"""Write a small sample of every stored format, for all later releases to open.

python -m tests.stored_formats.make v2

Once a version is released its folder is never made again; a changed format gets a new folder.
"""

import json
import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import tifffile

from hsiscope.acquisition.protocol import Protocol, write_protocol
from hsiscope.acquisition.rig_settings import simulator_rig, write_rig
from hsiscope.cli.main import app
from hsiscope.formats import matlab
from hsiscope.formats.label_image import read_labels
from hsiscope.formats.prediction_files import read_prediction
from hsiscope.formats.scan_file import ScanWriter
from hsiscope.margins.correction import Loop
from hsiscope.margins.orientation import EdgeMark, Marker, Orientation, SpecimenDetails
from hsiscope.margins.scheme import Scheme
from hsiscope.spectra.quality import judge_scan
from hsiscope.study.entries import Subject
from hsiscope.study.pseudonyms import scan_pseudonyms
from hsiscope.workflows.files.importing import import_cube
from hsiscope.workflows.files.opening import open_file
from hsiscope.workflows.files.releasing import record_export
from hsiscope.workflows.files.watching import assess_imported
from hsiscope.workflows.margins.notes import MarginNotes, Review, save_notes, signed
from hsiscope.workflows.models.assessing import load_predictor
from hsiscope.workflows.review.annotations import export_labels
from hsiscope.workflows.scans.simulating import simulate_study

PROTOCOL = Protocol(wavelengths_nm="450:900:150", binning=8, reference_frames=1)
EXPORTS = ("cube.ome.tif", "raw.ome.tif --raw", "envi.hdr", "v5.mat", "v73.mat")
RECIPES = {"lda": [], "default": ["--set", "steps=10", "--set", "members=1", "--set", "width=4"]}


def command(*words):
    app(list(map(str, words)), standalone_mode=False)


def add_unsealed_scan(study, like):
    """What a program leaves if it is killed after three bands."""
    opened, (scan_id, path) = open_file(like.path), study.new_scan_path()
    raw, info = opened.raw.stored, opened.raw.info
    extras = {"role": "scan", "references": [f"../references/{e.name}" for e in opened.references]}
    with ScanWriter(path, raw.shape, info, extras) as writer:
        study.start_scan(
            scan_id, path, Subject("Unsealed", "a"), like.references_id, len(raw), True
        )
        for band in range(3):
            writer.append(raw[band], info.wavelengths_nm[band], info.exposures_ms[band])
        unsealed = path.read_bytes()
    path.write_bytes(unsealed)


def annotate(study, scan, model):
    opened, labels = open_file(scan.path), read_labels(scan.labels)
    study.add_quality(scan.id, judge_scan(opened.raw, opened.cube))
    notes = MarginNotes(
        Scheme(name="Fixture", limits_mm=(2, 4)),
        SpecimenDetails(site="tongue", side="left", inks={"blue": "anterior"}),
        Orientation(
            face="deep",
            axes={"anterior": 90},
            markers=(Marker(name="long suture", at=(9, 9)),),
            edges=(EdgeMark(start=(0, 0), via=(20, 0), end=(40, 0), is_surgical=False),),
        ),
        signed(
            Review(
                labels=replace(labels, by_model=True),
                loops=(Loop(points=((1, 1), (1, 5), (5, 5)), is_tumor=True),),
            ),
            "fixture",
        ),
    )
    save_notes(study, scan, MarginNotes(), notes)
    assess_imported(study, study.scan(scan.id), load_predictor(model))


def predicted_counts(folder, recipe):
    cube = open_file(folder / "exports" / "cube.ome.tif").cube
    codes = load_predictor(folder / f"{recipe}.safetensors").predict(cube).labels.codes
    return np.bincount(codes.ravel(), minlength=4).tolist()


def make(folder, scratch):
    study = simulate_study(folder / "study", 3, pieces=("margin",), protocol=PROTOCOL)
    scan, moved, trashed = study.scans()
    # Enough that the default recipe uses its network for several patients.
    cohort = simulate_study(scratch / "cohort", 5, pieces=("margin",), protocol=PROTOCOL)
    for recipe, settings in RECIPES.items():
        command(
            "train",
            cohort.folder,
            "--recipe",
            recipe,
            *settings,
            "--out",
            folder / f"{recipe}.safetensors",
        )
    annotate(study, scan, folder / "lda.safetensors")
    add_unsealed_scan(study, scan)
    referred = replace(read_prediction(study.scan(scan.id).prediction), own_normal=True)
    study.add_prediction(moved.id, replace(referred, normal_scan=scan.id))
    study.move_scan(moved.id, replace(moved.subject, patient="Moved"))
    study.set_trashed(trashed.id, True)
    ((pseudonyms, _),) = scan_pseudonyms(study, [scan])

    # From a copy, so that the study's audit trail names no folder of this computer.
    copy = shutil.copytree(study.folder, scratch / "study") / scan.path.relative_to(study.folder)
    for name, *options in map(str.split, EXPORTS):
        with mock.patch.object(matlab, "_LARGEST_V5_BYTES", 0 if "73" in name else 10**9):
            command("export", copy, folder / "exports" / name, *options)
    for name in ("labels.geojson", "labels.tif"):
        command("labels", "export", copy, folder / "exports" / name)
    info = open_file(scan.path).cube.info
    export_labels(referred.labels, folder / "exports" / "model.geojson", "imported", info)
    with mock.patch.object(Path, "resolve", lambda path: path):
        record_export(study, [scan], Path("cube.ome.tif"), identified=False)
    import_cube(study, folder / "exports" / "raw.ome.tif", Subject("Imported", "a"))
    write_rig(simulator_rig(virtual_clock=True), folder / "rig.toml")
    write_protocol(PROTOCOL, folder / "protocol.toml")

    scan = study.scan(scan.id)
    raw, dark, white = (tifffile.imread(each).astype(float) for each in open_file(scan.path).files)
    predicted = tifffile.imread(scan.prediction)
    expected = {
        "spectrum_at_20_30": (0.99 * (raw - dark) / (white - dark))[:, 20, 30].tolist(),
        "label_counts": np.bincount(tifffile.imread(scan.labels).ravel()).tolist(),
        "predicted_counts": np.bincount(predicted.ravel(), minlength=4).tolist(),
        "counts_by_model": {name: predicted_counts(folder, name) for name in RECIPES},
        "pseudonym": pseudonyms.patient,
        "normal_scan": scan.id,
    }
    (folder / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    (version,) = sys.argv[1:]
    with (
        tempfile.TemporaryDirectory() as temporary,
        mock.patch("getpass.getuser", return_value="fixture"),
    ):
        make(made := Path(temporary).resolve() / "made", Path(temporary))
        target = Path(__file__).with_name(version)
        shutil.rmtree(target, ignore_errors=True)
        shutil.copytree(made, target)
