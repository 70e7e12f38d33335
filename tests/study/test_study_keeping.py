"""Corrections, the audit trail and verification."""

import json
import shutil

import pytest

from hsiscope.core.errors import InputError, StudyError
from hsiscope.formats.files import checksum
from hsiscope.formats.label_image import read_labels
from hsiscope.study.audit import audit_trail
from hsiscope.study.entries import Subject
from hsiscope.study.pseudonyms import patient_aliases, scan_pseudonyms
from hsiscope.study.study import Study
from hsiscope.study.verification import verify_study
from tests.small_studies import LABELS, add_scan, snapshot


def test_an_id_is_never_split_by_case_spacing_or_accents(study):
    first = add_scan(study, Subject("Zoë 1", "Left", "Deep"))
    assert add_scan(study, Subject(" ZOE\u0308  1", "LEFT", "deep")).subject == first.subject
    other = add_scan(study, Subject("other", "left"))
    assert other.subject.specimen == "left"
    assert study.move_scan(other.id, Subject("zoë 1", "left", "DEEP")).subject == first.subject


def test_a_patients_only_scan_can_be_respelt(study):
    assert (
        study.move_scan(add_scan(study, Subject("p1", "a")).id, Subject("P1", "a")).subject.patient
        == "P1"
    )


@pytest.mark.parametrize("lose", ["delete", "garble", "rebuild", "move"])
def test_the_catalog_comes_back_from_the_files_with_every_correction(study, tmp_path, lose):
    moved, trashed, restored = (add_scan(study, Subject("A", name)) for name in "xyz")
    study.add_labels(moved.id, LABELS, "brush")
    study.add_note(moved.id, "topic", {"a": (1, 2)})
    study.move_scan(moved.id, Subject("B", "x"))
    for scan, is_trashed in ((trashed, True), (restored, True), (restored, False)):
        study.set_trashed(scan.id, is_trashed)
    codes, folder = scan_pseudonyms(study, study.scans()), study.folder
    if lose == "delete":
        (folder / "study.sqlite").unlink()
    elif lose == "garble":
        (folder / "study.sqlite").write_bytes(b"not a database" * 99)
    elif lose == "move":
        folder = shutil.move(folder, tmp_path / "else where")
    assert verify_study(folder, rebuild=lose == "rebuild").problems == []
    again = Study(folder)
    assert [each.subject for each in again.scans()] == [Subject("B", "x"), Subject("A", "z")]
    assert [each.id for each in again.scans(trashed=True)] == [trashed.id]
    assert (read_labels(again.scan(moved.id).labels).codes == LABELS.codes).all()
    assert again.notes(moved.id, "topic")[0].value == {"a": [1, 2]}
    assert scan_pseudonyms(again, again.scans()) == codes


def test_the_audit_trail_says_who_did_what_and_only_grows(study, monkeypatch):
    scan = add_scan(study, Subject("A {x}", "x"))
    before = snapshot(study.folder / "records")
    monkeypatch.setattr("getpass.getuser", lambda: "second")
    study.move_scan(scan.id, Subject("B", "x"))
    study.set_trashed(scan.id, True)
    assert before.items() <= snapshot(study.folder / "records").items()
    assert [(each.operator, each.what) for each in audit_trail(study, scan.id)][-2:] == [
        ("second", "Moved it from A {x} · x to B · x"),
        ("second", "Put it in the trash"),
    ]


def test_verify_notices_a_changed_bit_or_the_loss_of_any_file(phantom_study):
    folder = phantom_study.folder
    found = verify_study(folder)
    assert (found.problems, found.remarks) == ([], [])
    for pattern in ("scans/*", "references/*dark*", "labels/*/*", "records/*3.json"):
        path = next(folder.glob(pattern))
        name, whole = path.relative_to(folder).as_posix(), path.read_bytes()
        middle = whole.index(b'"at": "2') + 8 if "records" in name else len(whole) // 2
        path.write_bytes(whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :])
        assert any(f"{name} has changed" in each for each in verify_study(folder).problems)
        path.unlink()
        assert f"{name} is missing." in verify_study(folder).problems
        path.write_bytes(whole)
    max(folder.glob("records/*")).unlink()
    assert "are missing" in verify_study(folder).problems[0]


def test_checksums_are_the_published_xxh3(tmp_path):
    (tmp_path / "empty").touch()
    assert checksum(tmp_path / "empty") == "99aa06d3014798d86001c324468d497f"


def test_a_catalog_that_was_edited_is_noticed_and_rebuilt(study):
    scan = add_scan(study)
    study.journal.query("UPDATE scans SET patient = 'wrong'")
    assert "does not agree" in verify_study(study.folder).problems[0]
    assert verify_study(study.folder, rebuild=True).problems == []
    assert study.scans() == [scan]


def test_a_lost_record_is_never_passed_over_silently(study):
    first, second = add_scan(study), add_scan(study)
    study.journal.records.path(1).unlink()
    (study.folder / "study.sqlite").unlink()
    with pytest.raises(StudyError, match=r"00000001.json.*--rebuild"):
        Study(study.folder)
    found = verify_study(study.folder, rebuild=True)
    assert found.problems == ["records/00000001.json is missing."]
    assert Study(study.folder).scans() == [second]
    assert first.path.exists()


def test_a_study_from_a_newer_release_is_refused_untouched(study):
    add_scan(study)
    (study.folder / "study.json").write_text(json.dumps({"version": 2}))
    before = snapshot(study.folder)
    for attempt in (Study, Study.open_or_create, lambda f: verify_study(f, rebuild=True)):
        with pytest.raises(InputError, match="newer release"):
            attempt(study.folder)
    assert snapshot(study.folder) == before


def test_pseudonyms_are_random_and_stay(study, tmp_path):
    other = Study.open_or_create(tmp_path / "other")
    first, respelt, second = patient_aliases(study.folder, ["P1", "p1", "P2"])
    assert first == respelt != second
    assert scan_pseudonyms(study, [add_scan(study, Subject("P2", "a"))])[0][0].patient == second
    assert patient_aliases(other.folder, ["P1"]) != [first]
    assert patient_aliases(tmp_path / "table.csv", ["P1", "P2"]) == ["patient 1", "patient 2"]


def test_appending_never_lists_the_records(study, monkeypatch):
    scan = add_scan(study)
    monkeypatch.delattr("hsiscope.study.records.RecordFolder.last_number")
    Study(study.folder).add_labels(scan.id, LABELS, "brush")
    assert len(study.label_revisions(scan.id)) == 1
