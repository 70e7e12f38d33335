"""Training, predicting, scoring and measuring, with the slips that users make."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tifffile

from hsiscope.core.errors import InputError
from hsiscope.core.labels import STANDARD_CLASSES, LabelImage
from hsiscope.formats.label_image import write_label_tiff
from hsiscope.formats.prediction_files import write_prediction
from hsiscope.learning.model_file import read_model
from hsiscope.workflows.models.training import describe_classes, describe_validation
from tests.cli.test_outsiders_files import BANDS, CLASSES, run, squares
from tests.small_studies import LABELS, add_scan, prediction_from

TRUTH = LabelImage(squares(15), STANDARD_CLASSES)
PREDICTION = prediction_from(LabelImage(squares(20), STANDARD_CLASSES), simulated=False)
LINEAR = ("--recipe", "lda", *BANDS, "--reflectance")


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_prediction(Path("p.labels.tif"), PREDICTION)
    write_label_tiff(Path("truth.tif"), TRUTH, {})


@pytest.fixture
def table():
    """A training set of three patients, of whom the first has a model's labels."""
    random, rows = np.random.default_rng(0), ["patient,cube,labels"]
    spectra = np.array(
        [np.linspace(*ends, 10) for ends in [(0, 0), (0.05, 0.05), (0.2, 0.6), (0.3, 0.45)]]
    )
    for name, labels in (("a", "p.labels.tif"), ("b", "truth.tif"), ("c", "truth.tif")):
        np.save(f"{name}.npy", random.normal(spectra[TRUTH.codes], 0.005))
        rows.append(f"{name},{name}.npy,{labels}")
    Path("training.csv").write_text("\n".join(rows))
    return Path("training.csv")


@pytest.mark.parametrize("name", ["o.ome.tif", "o.mat", "o.hdr", None])
def test_an_export_or_a_scan_is_scored_by_its_prediction_and_not_its_labels(study, name):
    scan, all_tumor = add_scan(study), replace(LABELS, codes=np.full_like(LABELS.codes, 3))
    study.add_labels(scan.id, LABELS, "drawn")
    with pytest.raises(InputError, match="has no prediction yet"):
        run("score", scan.path, scan.path)
    study.add_prediction(scan.id, prediction_from(all_tumor, simulated=False))
    if name:
        run("export", scan.path, name)
    scores = run("score", name or scan.path, name or scan.path)
    assert (scores["sensitivity"], scores["specificity"], scores["truth_by_model"]) == (1, 0, False)


@pytest.mark.parametrize(
    ("codes", "classes"),
    [
        ([0, 4, 1, 2], "1=Normal Tissue,2=Tumor Tissue,3=vessel,4=background"),
        ([0, 0, 1, 2], "0=bg,1=normal,2=tumour"),
        ([0, 0, 128, 255], "0=background,128=normal,255=tumor"),
    ],
)
def test_a_truth_in_other_codes_scores_the_same(codes, classes):
    tifffile.imwrite("other.tif", np.uint8(codes)[TRUTH.codes])
    scores = run("score", "p.labels.tif", "other.tif", "--classes", classes)
    # Two squares of 30 px, 5 px apart, in tissue 80 px square.
    assert scores["dice"] == scores["sensitivity"] == pytest.approx(25 / 30)
    assert scores["accuracy"] == pytest.approx(1 - 2 * 5 * 30 / 80**2)


def test_a_prediction_given_as_the_truth_is_pointed_out():
    assert run("score", "truth.tif", "p.labels.tif")["truth_by_model"]


def test_naming_more_classes_than_a_prediction_has_changes_nothing():
    classes = ("--classes", "1=background,2=normal,3=lesion,4=fat")
    assert run("margin", "p.labels.tif", *classes)["closest_mm"] == pytest.approx(2, abs=0.1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("margin", "p.reasons.tif", *CLASSES), "Give p.labels.tif"),
        (("score", "p.probability.tif", "truth.tif"), "Give p.labels.tif"),
        (("score", "p.labels.tif", "truth.tif", "--pixel-size-um", 0.025), "must be from 0.1"),
        (("margin", "mask.npy", "--classes", "1=tumor"), "where the specimen ends"),
        (("margin", "study"), "Give one of its scans"),
        (("train", ".", "--out", "m"), "neither a study nor"),
    ],
)
def test_a_slip_is_named(study, arguments, message):
    np.save("mask.npy", TRUTH.codes == 3)
    with pytest.raises(InputError, match=message):
        run(*arguments)


def test_a_cubes_incredible_pixel_size_counts_as_unknown():
    size = {"axes": "CYX", "PhysicalSizeX": 0.025, "PhysicalSizeY": 0.025}
    tifffile.imwrite("a.ome.tif", np.ones((5, 6, 7), np.uint8), metadata=size)
    info = run("info", "a.ome.tif")
    assert info["pixel_size_um"] is None
    assert "0.025 µm" in info["remarks"][0]


def test_every_missing_file_is_named_at_once(table):
    for name in ("a.npy", "c.npy"):
        Path(name).unlink()
    with pytest.raises(InputError, match=r"2 cannot be found: a\.npy, c\.npy\."):
        run("train", table, "--out", "m", *LINEAR)


def test_a_models_labels_and_the_classes_roles_are_told(table):
    trained = run("train", ".", "--out", "m", "--site", " ", *LINEAR)
    assert (trained["model_labelled"], trained["site"]) == (1, None)
    card = read_model(Path("m")).card
    assert "1 of the cubes was model-labelled" in describe_validation(card)
    assert describe_classes(card).endswith("2=normal:benign, 3=tumor:malignant.")
    assert "None is background" in describe_classes(
        card.model_copy(update={"classes": card.classes[1:]})
    )
    assert "model-labelled" in run("crossval", table, "--out", "cv", *LINEAR)["notes"][0]


def test_predict_takes_a_pair_once_and_never_replaces_a_persons_labels(table):
    run("train", table, "--out", "m", *LINEAR)
    run("export", "a.npy", "e.hdr", *BANDS, "--reflectance")
    predict = ("predict", "e.hdr", "e.img", "--model", "m", "--out", ".", "--overwrite")
    for _ in range(2):
        assert [each["labels"] for each in run(*predict)["predictions"]] == ["e.labels.tif"] * 2
    shutil.copy("truth.tif", "e.labels.tif")
    with pytest.raises(InputError, match="a prediction never replaces"):
        run(*predict)
