from pathlib import Path

import pytest

from hsiscope.core.errors import InputError
from hsiscope.formats.files import writing
from tests.small_studies import snapshot


def write_pair(paths, content):
    with writing(*paths, overwrite=True) as drafts:
        for draft in drafts:
            draft.write_bytes(content)


def test_a_replaced_set_leaves_nothing_behind(tmp_path):
    paths = [tmp_path / "a.img", tmp_path / "a.hdr"]
    write_pair(paths, b"old")
    write_pair(paths, b"new")
    assert snapshot(tmp_path) == dict.fromkeys(paths, b"new")


def test_a_set_with_a_file_in_use_stays_whole(tmp_path, monkeypatch):
    """Windows refuses to move or replace a file that a program has mapped."""
    paths, replace = [tmp_path / "a.img", tmp_path / "a.hdr"], Path.replace
    write_pair(paths, b"old")

    def as_on_windows(source, target):
        if paths[0] in (source, target):
            raise PermissionError(13, "Access is denied")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    with pytest.raises(InputError, match="Close it wherever it is open"):
        write_pair(paths, b"new")
    assert snapshot(tmp_path) == dict.fromkeys(paths, b"old")


def test_a_failed_write_takes_away_only_the_folders_that_it_made(tmp_path):
    (tmp_path / "empty").mkdir()
    with pytest.raises(TypeError):
        write_pair([tmp_path / "empty/a/b/a.img", tmp_path / "empty/a/a.hdr"], "not bytes")
    assert list(tmp_path.rglob("*")) == [tmp_path / "empty"]
