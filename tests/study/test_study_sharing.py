"""Several programs on one study, a study that may not be written, and a network drive."""

import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import tifffile

from hsiscope.core.errors import StudyError
from hsiscope.study import sharing
from hsiscope.study.entries import Subject
from hsiscope.study.study import Study
from hsiscope.study.verification import verify_study
from hsiscope.workflows.files.releasing import export_shown
from hsiscope.workflows.files.viewing import load_for_viewing
from tests.small_studies import LABELS, PLANES, add_scan, snapshot

ROOT = Path(__file__).parents[2]
PROGRAM = """
import sys
from pathlib import Path
from hsiscope.study import sharing
from hsiscope.study.study import Study
from tests.small_studies import *
folder, patient, scans, drive = sys.argv[1:]
sharing.is_on_network = lambda folder: drive == "network"
study = Study.open_or_create(Path(folder))
print("open", flush=True)
input()
for _ in range(int(scans)):
    study.add_labels(add_scan(study, Subject(patient, "a")).id, LABELS, "brush")
print("written", flush=True)
sys.stdin.read()
"""


def start(folder, *arguments):
    command = [sys.executable, "-c", PROGRAM, folder, *map(str, arguments)]
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=ROOT, bufsize=0
    )


@pytest.fixture
def network_folder(study, monkeypatch):
    add_scan(study)
    monkeypatch.setattr(sharing, "is_on_network", lambda folder: True)
    return study.folder


def test_programs_writing_at_once_lose_nothing(tmp_path):
    programs = [start(tmp_path, patient, 15, "local") for patient in ("ann", "ANN", "Ann")]
    for each in programs:
        each.stdout.readline()
    for each in programs:
        each.stdin.write(b"\n")
    assert [each.communicate()[0].strip() for each in programs] == [b"written"] * 3
    scans = Study(tmp_path).scans()
    assert sum(each.complete and each.labels is not None for each in scans) == 45
    assert len({each.subject for each in scans}) == 1
    assert verify_study(tmp_path).problems == []


@pytest.mark.parametrize("ending", ["quits", "is killed"])
def test_on_a_network_drive_one_program_writes_and_the_others_view(network_folder, ending):
    with start(network_folder, "other", 1, "network") as other:
        other.stdout.readline()
        assert not Study(network_folder).is_read_only  # it has only looked so far
        other.stdin.write(b"\n")
        other.stdout.readline()
        study, before = Study(network_folder), snapshot(network_folder)
        assert study.is_read_only
        assert len(study.scans()) == 2
        with pytest.raises(StudyError, match="only one program"):
            study.add_labels(study.scans()[0].id, LABELS, "brush")
        assert snapshot(network_folder) == before
        if ending == "is killed":
            other.kill()
    assert (network_folder / "writer.json").exists() == (ending == "is killed")
    add_scan(study)
    assert len(Study(network_folder).scans()) == 3
    assert verify_study(network_folder).problems == []


def test_another_computers_claim_is_never_taken_over(network_folder):
    claim = {"computer": "theatre", "user": "kim", "process": 2**22 + 1, "started": 0}
    (network_folder / "writer.json").write_text(json.dumps(claim))
    with pytest.raises(StudyError, match=r"kim on theatre.*delete .*writer.json"):
        Study(network_folder).require_takes(False)


@pytest.mark.parametrize(("kind", "is_network"), [("nfs4", True), ("smbfs", True), ("ext4", False)])
def test_a_network_drive_is_known_by_its_innermost_mount(tmp_path, monkeypatch, kind, is_network):
    mounts = [(tmp_path, kind), (tmp_path.anchor, "cifs"), (f"{tmp_path}/stu", "nfs")]
    listed = [SimpleNamespace(mountpoint=str(at), fstype=fstype) for at, fstype in mounts]
    monkeypatch.setattr("psutil.disk_partitions", lambda all: listed)
    assert sharing.is_on_network(tmp_path / "study") == is_network


@pytest.mark.parametrize("has_catalog", [True, False])
def test_a_read_only_study_is_viewed_and_exported_but_never_changed(
    study, tmp_path, monkeypatch, has_catalog
):
    scan = add_scan(study)
    if not has_catalog:
        (study.folder / "study.sqlite").unlink()
    before = snapshot(study.folder)
    monkeypatch.setattr(
        os, "access", lambda path, mode: not Path(path).is_relative_to(study.folder)
    )
    study = Study(study.folder)
    assert study.is_read_only
    export_shown(load_for_viewing(scan.path), tmp_path / "out.ome.tif")
    assert (tifffile.imread(tmp_path / "out.ome.tif") == PLANES).all()
    assert verify_study(study.folder).problems == []
    for change in (
        lambda: study.add_labels(scan.id, LABELS, "brush"),
        lambda: study.move_scan(scan.id, Subject("B", "b")),
        lambda: study.set_trashed(scan.id, True),
        lambda: verify_study(study.folder, rebuild=True),
    ):
        with pytest.raises(StudyError, match="read-only"):
            change()
    assert snapshot(study.folder) == before
