"""Which site, side and inks apply once a scan has been moved."""

from dataclasses import replace

import pytest
from typer.testing import CliRunner

from hsiscope.cli.main import app
from hsiscope.margins.orientation import SpecimenDetails
from hsiscope.study.entries import Subject
from hsiscope.study.study import Study
from hsiscope.workflows.margins.notes import load_notes, save_notes
from tests.small_studies import add_scan

A, B = Subject("Ann", "1"), Subject("Bo", "1")
TONGUE = SpecimenDetails(site="tongue", side="left", inks={"blue": "deep"})
THYROID = SpecimenDetails(site="thyroid", side="right")


@pytest.fixture
def study(tmp_path):
    return Study.open_or_create(tmp_path / "study")


def scanned(study, subject, *revisions):
    scan = add_scan(study, subject)
    for each in revisions:
        before = load_notes(study, scan)
        save_notes(study, scan, before, replace(before, details=each))
    return scan


def details(study, scan):
    return load_notes(study, study.scan(scan.id)).details


def move(scan, patient):
    result = CliRunner().invoke(app, ["study", "move", str(scan.path), "--patient", patient])
    assert result.exit_code == 0, result.output
    return " ".join(result.output.split())


def test_the_targets_own_details_win_over_later_and_more_revised_ones(study):
    target = scanned(study, B, THYROID)
    moved = scanned(study, A, SpecimenDetails(site="lip"), TONGUE)
    assert "own details apply (thyroid, right)" in move(moved, "bo")
    assert details(study, moved) == details(study, target) == THYROID
    scanned(study, B, corrected := SpecimenDetails(site="thyroid", side="left"))
    assert details(study, moved) == corrected


def test_another_specimen_never_adopts_them(study):
    target, moved = scanned(study, B), scanned(study, A, TONGUE)
    assert "no site, side or inks yet" in move(moved, "Bo")
    assert details(study, moved) == details(study, target) == SpecimenDetails()


def test_they_stay_with_the_specimen_until_its_last_scan_is_renamed(study):
    first, second, retaken = scanned(study, A, TONGUE), scanned(study, A), scanned(study, A)
    study.set_trashed(retaken.id, True)
    assert "Ann · 1 keeps its details" in move(first, "Bo")
    assert (details(study, first), details(study, second)) == (SpecimenDetails(), TONGUE)
    assert "came with it (tongue, left, blue ink on deep). Check" in move(second, "Bo")
    assert details(study, first) == details(study, second) == TONGUE
    assert details(study, scanned(study, A)) == SpecimenDetails()


def test_they_outlast_a_retake_and_a_change_of_face(study):
    study.set_trashed(scanned(study, A, TONGUE).id, True)
    retake = scanned(study, A)
    study.move_scan(retake.id, replace(A, face="deep"))
    assert details(study, retake) == TONGUE
