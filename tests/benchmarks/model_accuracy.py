"""The default recipe beside its baselines, on phantom patients that none of them trained on.

It also measures own-normal mode, the quick scan and declining. Scans and models are kept in
FOLDER, and only what is missing there is made again. From nothing it takes about a quarter of
an hour on two cores.

Run from the checkout: python -m tests.benchmarks.model_accuracy FOLDER [--optics NAME]
"""

import argparse
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np

from hsiscope.acquisition.devices import Phantom, Region
from hsiscope.acquisition.protocol import Protocol
from hsiscope.acquisition.rig import Rig
from hsiscope.acquisition.rig_settings import simulator_rig
from hsiscope.acquisition.runner import SweepRunner
from hsiscope.core.cube import StoredCube
from hsiscope.core.errors import ModelError
from hsiscope.core.prediction import Reason
from hsiscope.formats.label_image import read_labels
from hsiscope.learning import inference
from hsiscope.learning.evaluation import Points, score_patient
from hsiscope.learning.findings import Findings
from hsiscope.learning.recipes import RECIPES, recipe_named
from hsiscope.study.entries import Subject
from hsiscope.study.folder import is_study
from hsiscope.study.study import Study
from hsiscope.workflows.files.opening import open_file
from hsiscope.workflows.models.assessing import load_predictor
from hsiscope.workflows.models.datasets import Dataset
from hsiscope.workflows.models.training import Job, train_model
from hsiscope.workflows.scans.recording import record_scan
from hsiscope.workflows.scans.simulating import MAX_PATIENTS, ensure_references, simulate_study
from hsiscope_drivers.simulator.phantom import build_specimen
from hsiscope_drivers.simulator.scene import slices_of
from hsiscope_drivers.simulator.tissues import SITES, Change, Lesion
from tests.learning.foreign import ALL_COVERS, covered, disc, under_halogen

MODELS = {
    "default": RECIPES["default"],
    "lda": RECIPES["lda"],
    "lda-rgb": RECIPES["lda-rgb"],
    "ma-unet-reduced": RECIPES["ma-unet-reduced"],
    "quick": recipe_named("default", quick_bands=12),
}
FIELD = Region(168, 344, 704, 704)
#: The reference is a second normal piece, which is never scored.
PIECES = {
    "reference": ("normal", 1),
    "tumor": ("tumor", 0),
    "normal": ("normal", 0),
    "margin": ("margin", 0),
}
COLUMNS = (
    "auc",
    "sensitivity",
    "specificity",
    "hd95_mm",
    "hd95_matched_mm",
    "pure_sensitivity",
    "pure_specificity",
    "missed",
)
#: Ma's rim is left out for every method alike.
EDGE_MM = 0.25
COVERED_PATIENTS = 6
HANDFUL = 5
#: A tumor with more blood, less fat and less scattering: not the frozen phantom's kind of contrast.
_OTHER_TUMOR = Lesion("SCC", "malignant", Change(0.45, -0.2, 0.2, -0.6, -0.3, -0.18, -0.08))
OPTICS = {**SITES, "altered": replace(SITES["oral"], lesions=(_OTHER_TUMOR,))}


def phantom_of(patient, name):
    piece, piece_seed = PIECES[name]
    return Phantom(int(patient), piece, piece_seed=piece_seed)


def unseen_patients(folder, seed, count):
    """For each patient's seed, each piece's cube and labels."""
    if not is_study(folder):
        study = Study.open_or_create(folder)
        with Rig(simulator_rig(virtual_clock=True)) as rig:
            runner = SweepRunner(rig, Protocol(region=FIELD))
            ensure_references(runner, study)
            for patient in range(seed * MAX_PATIENTS, seed * MAX_PATIENTS + count):
                for name in PIECES:
                    truth = rig.place(phantom_of(patient, name))
                    record_scan(runner, study, Subject(str(patient), name), truth=truth.labels)
    patients = defaultdict(dict)
    for scan in Study(folder).scans():
        pair = open_file(scan.path).cube, read_labels(scan.labels)
        patients[int(scan.subject.patient)][scan.subject.specimen] = pair
    return patients


def reference_or_none(predictor, cube):
    try:
        return predictor.normal_reference(cube)
    except ModelError:
        return None


def score(name, predictor, patients):
    """Print a line for the model, and another for its own-normal mode."""
    modes = [name, *[f"{name}, own normal"] * predictor.card.takes_normal]
    findings = Findings(True, True, 1, 0.9, EDGE_MM, {mode: {} for mode in modes})
    for patient, pieces in patients.items():
        normals = [None]
        if predictor.card.takes_normal:
            normals.append(reference_or_none(predictor, pieces["reference"][0]))
        read = [(cube, predictor.read(cube), truth) for cube, truth in list(pieces.values())[1:]]
        for mode, normal in zip(modes, normals, strict=True):
            scans = [
                Points.of_pixels(predictor.finish(c, f, normal), truth) for c, f, truth in read
            ]
            findings.rows[mode][(patient,)] = score_patient(scans, predictor.card, "pixel", EDGE_MM)
    for mode in modes:
        summary = findings.summary(mode)
        cells = [f"{summary.figures[column]:.3f}" for column in COLUMNS]
        interval = "{:.3f}-{:.3f}".format(*summary.auc_interval)
        print(
            f"| {mode} | {' | '.join(cells)} | {interval} | {summary.worst_auc:.3f} |", flush=True
        )


def references(predictor, patients):
    """How often a reference is misjudged, and what one that is tumor does to a margin piece."""
    refused, accepted, found, set_aside = 0, 0, defaultdict(list), defaultdict(list)
    with_tumor = [each for each in patients.values() if (each["tumor"][1].codes == 3).any()]
    for pieces in with_tumor:
        right = reference_or_none(predictor, pieces["reference"][0])
        refused += right is None
        for name in ("margin", "normal", "tumor") if right else ():
            result = predictor.predict(pieces[name][0], normal=right)
            set_aside[f"normal references, on {name} pieces"].append(result.normal_set_aside)
        is_accepted = reference_or_none(predictor, pieces["tumor"][0]) is not None
        accepted += is_accepted
        with mock.patch.object(inference, "require_normal"):
            wrong = predictor.normal_reference(pieces["tumor"][0])
        cube, truth = pieces["margin"]
        results = [predictor.predict(cube, normal=each) for each in (None, wrong)]
        missed = [np.mean(each.labels.codes[truth.codes == 3] == 2) for each in results]
        set_aside["tumor references, on margin pieces"].append(results[1].normal_set_aside)
        found["every tumor piece, forced"].append(missed)
        if is_accepted:
            found["the accepted ones"].append(missed)
    print(f"\nOf {len(with_tumor)} references: {refused} normal refused, {accepted} tumor accepted")
    for name, each in set_aside.items():
        print(f"  Set aside: {sum(each)} of {len(each)} {name}")
    for name, missed in found.items():
        without, under = np.mean(missed, axis=0)
        print(f"  Tumor called normal with {name}: {under:.1%}; with no reference: {without:.1%}")


def declining(predictor, patients, foreign):
    shares, rng = defaultdict(list), np.random.default_rng(0)
    for path in foreign:
        cube = open_file(path).cube
        posing = replace(cube.info, simulated=True, pixel_size_um=predictor.card.cell_mm * 1000)
        codes = predictor.predict(StoredCube(cube.read(), posing)).labels.codes
        shares[f"{path.name}, but for its background"].append(codes[codes != 1] == 0)
    for number, (patient, pieces) in enumerate(patients.items()):
        cube, truth = pieces["margin"]
        specimen, tissue = build_specimen(phantom_of(patient, "margin")), truth.codes > 1
        pools, glare = (each[slices_of(FIELD)] for each in (specimen.pooled_blood, specimen.glare))
        reasons = predictor.predict(cube).reasons
        shares["ordinary tissue, for any reason"].append(reasons[tissue & ~pools & ~glare] != 0)
        shares["ordinary tissue, as unfamiliar"].append(
            reasons[tissue & ~pools & ~glare] == Reason.UNFAMILIAR
        )
        shares["the phantom's pools of blood"].append(reasons[pools] != 0)
        if number < COVERED_PATIENTS:
            values, bands_nm = cube.read(), cube.info.wavelengths_nm
            spot = disc(tissue.shape, 352, 352, 60)
            for kind in [*ALL_COVERS, "wrong lamp"]:
                is_cover = kind in ALL_COVERS
                seen = (
                    covered(kind, values, bands_nm, spot, rng)
                    if is_cover
                    else under_halogen(values, bands_nm)
                )
                reasons = predictor.predict(StoredCube(seen, cube.info)).reasons
                shares[kind].append(reasons[spot if is_cover else tissue] != 0)
    print("\nNot assessed (targets: ordinary tissue at most 3%, the rest at least 95%)")
    for kind, each in shares.items():
        print(f"  {kind}: {np.concatenate(each).mean():.1%}")


def small_cohorts(training, patients):
    """What the threshold of a briefly trained default gives, for each five of the patients."""
    scans, recipe = Study(training).scans(), recipe_named("default", steps=300)
    names = sorted({each.subject.patient for each in scans})
    for first in range(0, len(names), HANDFUL):
        chosen = names[first : first + HANDFUL]
        ids = frozenset(each.id for each in scans if each.subject.patient in chosen)
        path = training.with_name(f"handful-{first}.safetensors")
        if not path.exists():
            train_model(Job(Dataset(training, scans=ids), recipe), path)
        score(f"patients {first + 1}-{first + HANDFUL} only", load_predictor(path), patients)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=71, help="Of the training patients.")
    parser.add_argument("--unseen", type=int, default=30, help="Patients, of the next seed.")
    parser.add_argument("--skip", nargs="*", default=[], choices=[*MODELS, "declining", "few"])
    parser.add_argument("--optics", default="oral", choices=OPTICS)
    parser.add_argument("--foreign", nargs="*", default=[], type=Path, help="Cubes of no tissue.")
    options = parser.parse_args()
    SITES["oral"] = OPTICS[options.optics]
    training = options.folder / "training"
    if not is_study(training):
        simulate_study(training, 20, seed=options.seed)
    patients = unseen_patients(options.folder / "unseen", options.seed + 1, options.unseen)
    print(f"Phantoms: 20 patients to train, {len(patients)} to score")
    print(f"| model | {' | '.join(COLUMNS)} | AUC's 95% CI | worst AUC |")
    for name in (each for each in MODELS if each not in options.skip):
        path = options.folder / f"{name}.safetensors"
        if not path.exists():
            started_s, used_s = time.monotonic(), time.process_time()
            train_model(Job(Dataset(training), MODELS[name]), path)
            took_s, used_s = time.monotonic() - started_s, time.process_time() - used_s
            print(f"  {name} trained in {took_s:.0f} s, using {used_s:.0f} s of processor time")
        predictor = load_predictor(path)
        score(name, predictor, patients)
        if name == "default":
            references(predictor, patients)
            if "declining" not in options.skip:
                declining(predictor, patients, options.foreign)
    if "few" not in options.skip:
        small_cohorts(training, patients)


if __name__ == "__main__":
    main()
