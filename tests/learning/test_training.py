import itertools
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import tifffile
import torch
from scipy import special, stats
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from hsiscope.core.cube import StoredCube
from hsiscope.core.errors import Cancelled, InputError, ModelError
from hsiscope.core.labels import STANDARD_CLASSES, LabelImage
from hsiscope.learning import hardware
from hsiscope.learning.cohort import prepare
from hsiscope.learning.discriminants import linear_discriminant
from hsiscope.learning.inference import Predictor
from hsiscope.learning.model_file import read_model
from hsiscope.learning.operating_point import HeldOut, settle
from hsiscope.learning.recipes import RECIPES, recipe_named
from hsiscope.learning.run import Run
from hsiscope.learning.shelf import Shelf
from hsiscope.learning.training import train
from hsiscope.workflows.files.opening import OpenOptions
from hsiscope.workflows.models.datasets import Dataset
from hsiscope.workflows.models.training import Job, train_model, unfinished_folder
from tests.learning.toy import CUBE_OPTIONS, INFO, TELLING_NM, run, toy_cohort, toy_examples

BRIEF = recipe_named("default", steps=12, members=2, batch=4)
OPTIONS = OpenOptions(wavelengths="450:900:25", pixel_size_um=100, is_reflectance=True)


def test_train_predict_and_score_from_a_csv(toy_csv, tmp_path):
    model, stem = tmp_path / "m.safetensors", "MARKER0-margin"
    card = run("train", toy_csv, "--out", model, "--set", "steps=15", *CUBE_OPTIONS)
    assert card["validation"]["patients"] == 6
    assert min(card[kind]["mean_auc"] for kind in ("validation", "normal_validation")) > 0.95
    assert b"marker" not in model.read_bytes().lower()
    assert [each.name for each in tmp_path.iterdir()] == [model.name]
    cube = toy_csv.with_name(f"{stem}.npy")
    run("predict", cube, "--model", model, "--out", tmp_path, *CUBE_OPTIONS)
    assert tifffile.imread(tmp_path / f"{stem}.probability.tif").shape == (3, 40, 40)
    scores = run("score", tmp_path / f"{stem}.labels.tif", cube.with_suffix(".tif"))
    assert scores["dice"] > 0.85
    with pytest.raises(InputError, match="already exists"):
        run("train", toy_csv, "--out", model, *CUBE_OPTIONS)


def test_sparse_labels_of_one_patient_train_a_model_that_is_not_validated():
    (example,) = toy_examples(1, ["margin"])
    codes = example.labels.codes * (np.arange(40) % 8 == 6)[:, None].astype(np.uint8)
    sparse = replace(example, labels=LabelImage(codes, STANDARD_CLASSES))
    prediction = Predictor(train(prepare([sparse], BRIEF, Shelf()), BRIEF)).predict(example.cube)
    assert not prediction.validated
    assert np.mean(prediction.labels.codes == example.labels.codes) > 0.9


def test_one_class_of_tissue_is_told_from_background():
    examples = toy_examples(3, ["tumor"])
    prediction = Predictor(train(prepare(examples, BRIEF, Shelf()), BRIEF)).predict(
        examples[0].cube
    )
    assert (prediction.threshold, prediction.validated) == (None, False)
    assert np.mean(prediction.labels.codes == examples[0].labels.codes) > 0.95


@pytest.fixture
def one_core(monkeypatch):
    monkeypatch.setattr(hardware, "cores", lambda: 1)


def test_a_cancelled_job_resumes_to_the_very_same_model(toy_csv, tmp_path, one_core):
    job = Job(Dataset(toy_csv, OPTIONS), BRIEF)
    train_model(job, tmp_path / "straight")

    def cancel_in_the_second_member(step, fraction):
        if step == "Training" and fraction > 0.7:
            raise Cancelled

    with pytest.raises(Cancelled):
        train_model(job, tmp_path / "resumed", progress=cancel_in_the_second_member)
    assert not (tmp_path / "resumed").exists()
    points = []
    train_model(job, tmp_path / "resumed", on_point=points.append)
    assert {each.member for each in points} == {1}
    assert read_model(tmp_path / "resumed").id == read_model(tmp_path / "straight").id
    assert not unfinished_folder(tmp_path / "resumed").exists()


@pytest.mark.parametrize("interruption", [Cancelled, KeyboardInterrupt])
def test_members_trained_side_by_side_resume_to_the_model_of_one_core(
    interruption, monkeypatch, tmp_path
):
    recipe = recipe_named("default", steps=12, members=3, batch=4)
    cohort = toy_cohort(recipe)
    monkeypatch.setattr(hardware, "cores", lambda: 1)
    expected = train(cohort, recipe).arrays

    def interrupt(step, fraction):
        if step == "Training" and fraction > 0.2:
            raise interruption

    monkeypatch.setattr(hardware, "cores", lambda: 2)
    with pytest.raises(interruption):
        train(cohort, recipe, run=Run(progress=interrupt, checkpoint=tmp_path))
    assert list(tmp_path.iterdir())
    np.testing.assert_equal(train(cohort, recipe, run=Run(checkpoint=tmp_path)).arrays, expected)
    reports = []
    train(
        cohort, recipe, run=Run(progress=lambda _, done: reports.append(done), checkpoint=tmp_path)
    )
    assert reports[-2:] == [1, 1]  # members that had already finished count as done


def test_the_time_limit_ends_a_long_recipe_and_leaves_out_pauses(monkeypatch, one_core):
    """On this clock the first report pauses for a minute, and each look at it takes 20 ms."""
    recipe = recipe_named("default", steps=1_000_000)
    cohort, reports, looks = toy_cohort(recipe), [], itertools.count()
    clock = SimpleNamespace(monotonic=lambda: 0.02 * next(looks) + 60 * bool(reports))
    monkeypatch.setattr("hsiscope.learning.run.time", clock)
    run = Run(1.5, lambda step, _: reports.append(step))
    train(cohort, recipe, run=run)
    assert 0.75 < run.stopwatch.elapsed_s() < 2
    assert reports.count("Training") > 5


def test_a_cohort_on_disk_trains_the_same_model(tmp_path):
    shelf = Shelf(tmp_path, memory_bytes=0)
    on_disk = toy_cohort(BRIEF, shelf=shelf)
    assert not any(each.scene.values.flags.owndata for each in on_disk.samples)
    assert train(on_disk, BRIEF, shelf=shelf).id == train(toy_cohort(BRIEF), BRIEF).id


def test_a_quick_model_keeps_the_telling_band_and_needs_no_others(toy_csv, tmp_path):
    model = tmp_path / "quick.safetensors"
    card = run("train", toy_csv, "--out", model, "--recipe", "lda", "--bands", 3, *CUBE_OPTIONS)
    assert len(card["wavelengths_nm"]) == 3
    assert TELLING_NM in card["wavelengths_nm"]
    worth = card["band_importance"]
    assert worth["wavelengths_nm"][np.argmax(worth["worth"])] == TELLING_NM
    assert (tmp_path / "quick.bands.png").read_bytes().startswith(b"\x89PNG")
    (new,) = toy_examples(1, ["margin"], first=30)
    bands = [INFO.wavelengths_nm.index(each) for each in card["wavelengths_nm"]]
    few = StoredCube(
        new.cube.stored[bands], replace(INFO, wavelengths_nm=tuple(card["wavelengths_nm"]))
    )
    assert np.mean(Predictor(read_model(model)).predict(few).labels.codes == new.labels.codes) > 0.9


def test_a_scan_with_a_quick_model_sweeps_only_its_bands(phantoms, tmp_path):
    model, protocol = tmp_path / "quick.safetensors", tmp_path / "protocol.toml"
    card = run("train", phantoms[0].folder, "--out", model, "--recipe", "lda", "--bands", 6)
    protocol.write_text("binning = 4\nreference_frames = 1\n")
    ids = ["--patient", "a", "--specimen", "b", "--protocol", protocol]
    scanned = run("scan", "--study", tmp_path / "study", *ids, "--model", model)
    assert run("info", scanned["scan"])["wavelengths_nm"] == card["wavelengths_nm"]
    assert scanned["prediction"]


def test_calibration_undoes_overconfidence_and_the_threshold_meets_its_aim():
    """Log odds of two unit Gaussians 2 apart are 2x. These are three times too sure."""
    rng = np.random.default_rng(0)
    truth = (np.arange(20_000) % 2 == 0)[None]
    held_out = [HeldOut(1, 6 * rng.normal(2.0 * truth - 1), truth) for _ in range(10)]
    point = settle(held_out, sensitivity=0.95, tumor_patients=10)
    assert (point.slope, point.intercept) == pytest.approx((1 / 3, 0), abs=0.02)
    assert point.threshold == pytest.approx(special.expit(2 * stats.norm.ppf(0.05, 1)), abs=0.01)
    assert settle(held_out, 0.6, 10).threshold == 0.5
    backwards = [replace(each, scores=-each.scores) for each in held_out]
    assert settle(backwards, 0.9, 10).slope > 0


@pytest.mark.parametrize(
    ("patients", "apart", "cut"),
    [
        (20, 2, stats.norm.ppf(0.1, 1)),
        (9, 2, stats.norm.ppf(0.08, 1)),
        (5, 4, stats.norm.ppf(0.001, 2)),
        (5, 2, -1),  # the median of normal tissue
    ],
)
def test_the_fewer_the_patients_the_less_of_their_tumor_may_be_missed(patients, apart, cut):
    truth = (np.arange(200_000) % 2 == 0)[None]
    scores = np.random.default_rng(0).normal(apart * (truth - 0.5))
    point = settle([HeldOut(patients, scores, truth)], 0.9, patients)
    expected = max(special.expit(point.slope * cut + point.intercept), 0.02)
    assert point.threshold == pytest.approx(expected, abs=0.01)


def test_the_linear_baseline_is_scikit_learns_lda():
    rng = np.random.default_rng(0)
    kinds = [rng.normal(mean, 1, (4, count)) for mean, count in ((0, 300), (1, 200), (-1, 500))]
    samples, classes = np.hstack(kinds).T, np.repeat([0, 1, 2], [300, 200, 500])
    expected = LinearDiscriminantAnalysis(solver="lsqr").fit(samples, classes)
    weights, bias = linear_discriminant(kinds, 0)
    mine = special.softmax(samples @ weights.T + bias, axis=1)
    np.testing.assert_allclose(mine, expected.predict_proba(samples), atol=1e-6)


def test_data_that_cannot_be_trained_on_is_refused():
    examples = toy_examples(2)
    blank = [
        replace(e, labels=LabelImage(e.labels.codes.clip(2, 2), STANDARD_CLASSES)) for e in examples
    ]
    with pytest.raises(ModelError, match="at least two classes"):
        prepare(blank, RECIPES["lda"], Shelf())
    simulated = replace(
        examples[0], cube=StoredCube(examples[0].cube.stored, replace(INFO, simulated=True))
    )
    with pytest.raises(ModelError, match="Simulated and real"):
        prepare([simulated, *examples[1:]], RECIPES["lda"], Shelf())


@pytest.mark.parametrize(
    ("cuda", "mps", "wanted", "expected"),
    [(True, False, "", "cuda"), (False, True, "", "mps"), (True, False, "cpu", "cpu")],
)
def test_a_gpu_is_chosen_when_present(monkeypatch, cuda, mps, wanted, expected):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    monkeypatch.setenv("HSISCOPE_DEVICE", wanted)
    assert hardware.device.__wrapped__().type == expected
    monkeypatch.setenv("HSISCOPE_DEVICE", "tpu")
    with pytest.raises(InputError, match="this machine has"):
        hardware.device.__wrapped__()
