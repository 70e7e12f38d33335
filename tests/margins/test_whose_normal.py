"""A result in own-normal mode is trusted only while its reference is the same patient's."""

from dataclasses import replace
from types import SimpleNamespace

import pytest
from PIL import Image

import hsiscope
from hsiscope.core.prediction import UNFILED
from hsiscope.formats.prediction_files import read_prediction
from hsiscope.study.entries import Subject
from hsiscope.study.study import Study
from hsiscope.workflows.files.importing import import_cube
from tests.small_studies import LABELS, add_scan, prediction_from

PREDICTION = replace(prediction_from(LABELS, simulated=False), own_normal=True)


@pytest.fixture
def filed(study):
    """Two scans of one patient, and the means to assess one against the other and to move them."""
    scan, normal = add_scan(study), add_scan(study, Subject("P", "normal"))

    def assess(normal_scan):
        study.add_prediction(scan.id, replace(PREDICTION, normal_scan=normal_scan))
        return study.scan(scan.id).prediction

    def move(which, patient):
        study.move_scan(which.id, replace(which.subject, patient=patient))

    return SimpleNamespace(scan=scan, normal=normal, assess=assess, move=move)


def is_trusted(path):
    why = hsiscope.margin(path, pixel_size_um=100)["why_not_assessed"] or ""
    return "another patient's" not in why


@pytest.mark.parametrize("which", ["scan", "normal"])
def test_either_scan_may_be_moved_away_and_back(filed, which):
    result = filed.assess(filed.normal.id)
    for patient, is_own in [("p", True), ("Q", False), ("P", True)]:
        filed.move(getattr(filed, which), patient)
        assert is_trusted(filed.scan.path) == is_trusted(result) == is_own


def test_renaming_the_patient_or_moving_a_third_scan_changes_nothing(filed, study):
    filed.assess(filed.normal.id)
    filed.move(add_scan(study), "R")
    filed.move(filed.scan, "Q")
    filed.move(filed.normal, "q")
    assert is_trusted(filed.scan.path)


def test_a_reference_in_the_trash_is_still_followed(filed, study):
    filed.assess(filed.normal.id)
    filed.move(filed.normal, "Q")
    study.set_trashed(filed.normal.id, True)
    assert not is_trusted(filed.scan.path)


@pytest.mark.parametrize("normal_scan", [UNFILED, "of another study"])
def test_a_reference_from_outside_stays_with_the_patient_it_was_given_for(filed, normal_scan):
    first = filed.assess(normal_scan)
    filed.move(filed.normal, "R")
    assert is_trusted(filed.scan.path)
    filed.move(filed.scan, "Q")
    assert not is_trusted(filed.scan.path)
    filed.assess(normal_scan)
    assert (is_trusted(filed.scan.path), is_trusted(first)) == (True, False)


@pytest.mark.parametrize("which", ["scan", "normal"])
def test_a_result_of_the_first_release_suspects_every_scan_of_its_patient(filed, study, which):
    assert read_prediction(filed.assess(None)).normal_scan is None
    filed.move(add_scan(study, Subject("R", "S")), "T")
    assert is_trusted(filed.scan.path)
    filed.move(getattr(filed, which), "Q")
    (study.folder / "study.sqlite").unlink()
    assert not is_trusted(filed.scan.path)


def test_an_exported_picture_says_so(filed, tmp_path):
    filed.assess(filed.normal.id)
    filed.move(filed.normal, "Q")
    with Image.open(hsiscope.export(filed.scan.path, tmp_path / "out.png")[0]) as image:
        assert "another patient's" in image.text["Description"]


@pytest.mark.parametrize("name", ["out.ome.tif", "out.mat"])
@pytest.mark.parametrize(("patient", "is_own"), [("P", True), ("Q", False)])
def test_the_finding_leaves_the_study_but_the_references_id_does_not(
    filed, tmp_path, name, patient, is_own
):
    filed.assess(filed.normal.id)
    filed.move(filed.normal, patient)
    (out,) = hsiscope.export(filed.scan.path, tmp_path / name)
    assert is_trusted(out) == is_own
    assert filed.normal.id.encode() not in out.read_bytes().replace(b"\0", b"")
    other = Study.open_or_create(tmp_path / "other")
    filed_in_error = add_scan(other)
    other.move_scan(filed_in_error.id, Subject("R", "S"))
    for source in (out, filed.scan.path):
        assert is_trusted(import_cube(other, source, Subject("P", "S")).path) == is_own
