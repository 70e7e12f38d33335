import os

import pytest

from hsiscope.workflows.files.opening import open_file
from hsiscope.workflows.files.watching import FolderWatch
from tests.foreign_files import counts, write_envi, write_im3, write_specim


class Watcher:
    """A watch whose clock moves on only when it is told to."""

    def __init__(self, folder, study):
        self.now_s = 0
        self.watch = FolderWatch(folder, study, clock_s=lambda: self.now_s)

    def after(self, seconds):
        self.now_s += seconds
        return list(self.watch.poll())

    def settled(self):
        return self.after(0) + self.after(3)


@pytest.fixture
def watcher(tmp_path, study):
    return Watcher(tmp_path, study)


def test_a_cube_is_imported_once_and_only_when_it_is_finished(watcher, tmp_path, study):
    whole = write_im3(path := tmp_path / "left.im3", counts()).read_bytes()
    path.write_bytes(whole[:300])
    assert watcher.after(0) == watcher.after(2) == []
    (stalled,) = watcher.after(2)
    assert "truncated" in str(stalled.problem)
    assert watcher.after(9) == []
    path.write_bytes(whole)
    assert watcher.after(9) == []
    (arrival,) = watcher.after(3)
    assert arrival.scan.subject.describe() == "Unassigned · left"
    assert watcher.after(9) == []
    study.set_trashed(arrival.scan.id, True)
    assert Watcher(tmp_path, study).settled() == []


def test_a_file_that_is_laid_out_first_and_filled_in_later_is_waited_for(watcher, tmp_path):
    for step in range(4):
        write_envi(tmp_path / "c.hdr", counts() * step)
        os.utime(tmp_path / "c.hdr", (0, 0))
        os.utime(tmp_path / "c.raw", (step, step))
        assert watcher.after(2) == []
    (arrival,) = watcher.after(3)
    assert (open_file(arrival.scan.path).raw.stored.transpose(1, 2, 0) == counts() * 3).all()


def test_a_capture_waits_for_its_references_and_goes_under_its_folders_patient(watcher, tmp_path):
    folder = tmp_path / "Kim" / "N"
    write_envi(folder / "capture" / "N.hdr", counts(level=50))
    assert "no dark and white" in str(watcher.settled()[0].problem)
    write_specim(folder, counts(level=50), counts((1, 7, 5)), counts((1, 7, 5), 900))
    (arrival,) = watcher.settled()
    assert arrival.scan.subject.describe() == "Kim · N"
    assert open_file(arrival.scan.path).cube.info.kind == "reflectance"


def test_a_file_that_is_passed_over_for_its_name_is_reported(watcher, tmp_path):
    write_im3(tmp_path / "White, J.im3", counts())
    assert "named like a reference" in str(watcher.settled()[0].problem)
