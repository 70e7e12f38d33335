"""The Python API refuses, and withholds, what the commands do."""

from dataclasses import replace

import numpy as np
import pytest

import hsiscope
from hsiscope.acquisition.rig_settings import write_rig
from hsiscope.core.labels import STANDARD_CLASSES, LabelImage
from hsiscope.learning.model_file import write_model
from hsiscope.margins.orientation import SpecimenDetails
from hsiscope.spectra.quality import Quality
from hsiscope.workflows.margins.notes import MarginNotes, Review, save_notes, signed
from hsiscope.workflows.models.predicting import predict_files
from tests.bench import rig_with

BAD = Quality("bad", 0.5, 0, 20, 0, ("It is saturated.",))


@pytest.fixture(scope="module")
def demo():
    return hsiscope.load_model("demo")


def cube_of(scan):
    return hsiscope.open_cube(scan.path)


def test_a_bad_scan_gives_no_verdict_and_is_no_reference(demo, phantom_study, tmp_path):
    scan = phantom_study.scans()[1]
    phantom_study.add_quality(scan.id, BAD)
    (export,) = hsiscope.export(scan.path, tmp_path / "a.ome.tif")
    for cube in (cube_of(scan), hsiscope.open_cube(export)):
        assert "It is saturated." in hsiscope.margin(demo.predict(cube))["why_not_assessed"]
        with pytest.raises(hsiscope.HsiscopeError, match="judged bad"):
            demo.normal_reference(cube)


def test_a_fresh_scans_prediction_knows_its_quality(tmp_path, monkeypatch):
    monkeypatch.setattr("hsiscope.spectra.quality.Judge.verdict", lambda _: BAD)
    (protocol := tmp_path / "small.toml").write_text("binning = 8\nreference_frames = 1")
    write_rig(rig_with(), tmp_path / "rig.toml")
    result = hsiscope.scan(tmp_path / "s", "P", "S", rig=tmp_path / "rig.toml", protocol=protocol)
    assert "It is saturated." in hsiscope.margin(result.prediction)["why_not_assessed"]


def test_a_model_for_another_site_gives_no_verdict_outside_the_study(demo, phantom_study, tmp_path):
    scan, path = phantom_study.scans()[0], tmp_path / "tongue.safetensors"
    write_model(replace(demo.model, card=demo.card.model_copy(update={"site": "tongue"})), path)
    model, before = hsiscope.load_model(path), MarginNotes()
    assert hsiscope.margin(model.predict(cube_of(scan)))["status"] == "under 1 mm"
    save_notes(phantom_study, scan, before, MarginNotes(details=SpecimenDetails(site="thyroid")))
    for made in (model.predict(cube_of(scan)), *predict_files([scan.path], path, tmp_path / "out")):
        assert "for another site" in hsiscope.margin(made)["why_not_assessed"]


def test_a_reference_serves_only_its_own_patients_other_tissue(demo, phantom_study):
    _, normal, margin, anothers = map(cube_of, phantom_study.scans()[:4])
    reference = demo.normal_reference(normal)
    assert demo.predict(margin, normal=reference).own_normal
    assert not demo.predict(normal, normal=reference).own_normal
    with pytest.raises(hsiscope.HsiscopeError, match="same patient"):
        demo.predict(anothers, normal=reference)


def test_an_export_that_is_labelled_as_tumor_is_no_reference(demo, phantom_study, tmp_path):
    scan = phantom_study.scans()[1]
    codes = np.full(cube_of(scan).shape[1:], 3, np.uint8)
    phantom_study.add_labels(scan.id, LabelImage(codes, STANDARD_CLASSES), "drawn")
    (export,) = hsiscope.export(scan.path, tmp_path / "a.ome.tif")
    with pytest.raises(hsiscope.HsiscopeError, match="labelled as tumor"):
        demo.normal_reference(hsiscope.open_cube(export))


def test_a_piece_in_which_a_pathologist_outlined_tumor_is_no_reference(demo, phantom_study):
    scan = phantom_study.scans()[1]
    codes = np.full(cube_of(scan).shape[1:], 3, np.uint8)
    review = signed(Review(labels=LabelImage(codes, STANDARD_CLASSES)), "A. Name")
    save_notes(phantom_study, scan, MarginNotes(), MarginNotes(review=review))
    with pytest.raises(hsiscope.HsiscopeError, match="labelled as tumor"):
        demo.normal_reference(cube_of(scan))


def test_a_prediction_is_exported_only_with_its_own_cube(demo, phantom_study, tmp_path):
    scan, *others = phantom_study.scans()[1:]
    prediction = demo.predict(cube_of(scan))
    (copy,) = hsiscope.export(scan.path, tmp_path / "copy.ome.tif", prediction=prediction)
    assert hsiscope.export(copy, tmp_path / "copy.png", prediction=prediction)
    alike = next(each for each in others if cube_of(each).shape == cube_of(scan).shape)
    with pytest.raises(hsiscope.HsiscopeError, match="from another cube"):
        hsiscope.export(alike.path, tmp_path / "a.png", prediction=prediction)


@pytest.mark.parametrize(("patients", "seed"), [(0, 0), (1001, 0), (1, -1)])
def test_an_impossible_cohort_is_refused_before_a_study_is_made(tmp_path, patients, seed):
    with pytest.raises(hsiscope.HsiscopeError, match="from 1 to 1000 patients"):
        hsiscope.simulate(tmp_path / "study", patients, seed=seed)
    assert not (tmp_path / "study").exists()
