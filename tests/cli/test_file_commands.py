"""The commands for files and studies, and what their outputs give away."""

import json
import re
import shlex
import sys
import uuid
import zlib
from base64 import b64decode
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np
import pytest
import tifffile

from hsiscope.cli.main import main
from hsiscope.formats.label_image import read_labels
from hsiscope.margins.correction import Loop
from hsiscope.margins.orientation import EdgeMark, Marker, Orientation, SpecimenDetails
from hsiscope.margins.scheme import Scheme
from hsiscope.study.study import Study
from hsiscope.workflows.files.opening import open_file
from hsiscope.workflows.margins.notes import MarginNotes, Review, save_notes, signed
from tests.foreign_files import NM, counts, write_envi, write_im3
from tests.small_studies import LABELS, prediction_from, snapshot


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Gives the JSON that a command printed, or else its message if it failed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def run(line, fails=False):
        monkeypatch.setattr(sys, "argv", ["hsiscope", *shlex.split(line), "--json"])
        with pytest.raises(SystemExit) as ended:
            main()
        printed = capsys.readouterr()
        assert bool(ended.value.code) == fails, (ended.value.code, printed.err)
        return json.loads(printed.out) if printed.out else ended.value.code

    return run


def test_info_gives_shape_wavelengths_and_a_pixel_as_stored(run, tmp_path):
    write_envi(tmp_path / "c.hdr", counts(), nm=NM[::-1], reflectance_scale_factor=100)
    about = run("info c.raw --pixel 1 2")
    assert (about["shape"], about["wavelengths_nm"]) == ([6, 7, 5], list(NM[::-1]))
    assert about["stored"] == counts()[1, 2].tolist()
    assert "outside the cube" in run("info c.hdr --pixel 6 0", fails=True)
    assert "does not exist" in run("info none.hdr", fails=True)


def test_a_wildcard_imports_each_cube_once_and_no_reference(run, tmp_path):
    for name, level in {"a": 100, "b": 200, "white-matter": 300, "dark": 0, "white": 1000}.items():
        write_envi(tmp_path / f"{name}.hdr", counts(level=level))
    every = " ".join(sorted(each.name for each in tmp_path.iterdir()))
    told = "--study s --patient P --dark dark.hdr --white white.hdr"
    run(f"import a.hdr {told}")
    assert "already in the study, as P · a" in run(f"import {every} {told}", fails=True)
    listed = run("study list s")["scans"]
    assert [each["specimen"] for each in listed] == ["a", "b", "white-matter"]
    assert "is a study, not a cube" in run("info s", fails=True)
    assert "exported to a folder" in run("export s out.ome.tif", fails=True)
    assert "own files" in run(f"import a.hdr {told} --study s/scans", fails=True)


def test_an_import_keeps_what_it_was_told_and_outlives_its_source(run, tmp_path):
    for name, level in {"a": 100, "b": 200, "dark": 0, "white": 1000}.items():
        np.save(tmp_path / f"{name}.npy", counts(level=level))
    np.save(tmp_path / "gt.npy", LABELS.codes)
    told = "--study s --dark dark.npy --white white.npy --wavelengths 500:700:50 --pixel-size-um 40"
    assert "--classes" in run(f"import a.npy --patient P {told} --labels gt.npy", fails=True)
    assert not (tmp_path / "s").exists()
    run(f"import a.npy --patient P {told} --labels gt.npy --classes 1=background,2=normal,3=tumor")
    run(f"import b.npy --patient p {told}")
    (tmp_path / "a.npy").rename(tmp_path / "again.npy")
    assert "already in the study, as P · a" in run(
        f"import again.npy --patient Q {told}", fails=True
    )
    for each in tmp_path.glob("*.npy"):
        each.unlink()

    study = Study(tmp_path / "s")
    first, second = study.scans()
    assert (second.subject.describe(), second.source) == ("P · b", "b.npy")
    cube = open_file(first.path).cube
    np.testing.assert_allclose(cube.read(), 0.1)
    assert (cube.info.wavelengths_nm, cube.info.pixel_size_um) == (NM, 40)
    assert (read_labels(first.labels).codes == LABELS.codes).all()
    assert len(list((study.folder / "references").iterdir())) == 2
    assert study.references() == []  # so no sweep is ever calibrated with them
    assert run("verify s")["ok"]


def test_scans_are_moved_trashed_restored_and_verified(run, tmp_path):
    write_envi(tmp_path / "c.hdr", counts())
    scan = shlex.quote(run("import c.hdr --study s --patient A")["scan"])
    assert run(f"study move {scan} --patient B")["patient"] == "B"
    run(f"study trash {scan}")
    assert (len(run("study list s")["scans"]), len(run("study list s --trash")["scans"])) == (0, 1)
    run(f"study restore {scan}")
    run(f"export {scan} out.mat")
    kinds = [each["kind"] for each in run("study history s")["events"]]
    assert kinds[:4] == ["scan_imported", "scan_moved", "scan_trashed", "scan_restored"]
    assert kinds[-1] == "exported"
    assert "--overwrite" in run(f"export {scan} out.mat", fails=True)
    next(tmp_path.glob("s/scans/*")).write_bytes(b"")
    assert "has changed" in run("verify s", fails=True)["problems"][0]


def test_watch_imports_assesses_and_measures(run, phantom_study, tmp_path):
    source = shlex.quote(str(phantom_study.scans()[2].path))
    run(f"export {source} 'in/Kim 7/left.hdr'")
    for each in tmp_path.glob("in/*/*.labels.*"):
        each.unlink()
    line = "watch in --study s --model demo --once --settle-s 0"
    assert "is not a folder" in run(line.replace(" in ", " none "), fails=True)
    assert not (tmp_path / "s").exists()
    (cube,) = run(line)["cubes"]
    assert cube["problem"] is None
    study = Study(tmp_path / "s")
    (scan,) = study.scans()
    assert scan.subject.describe() == "Kim 7 · left"
    assert scan.prediction
    assert study.notes(scan.id, "margins")[0].value["status"] == cube["margins"]["status"]
    assert run(line)["cubes"] == []


MARK = "zqmarker"
QUICK = "--recipe lda --set folds=2 --set members=1 --set cell_um=400"


def leaks(folder, more=()):
    """The files whose names or bytes, in any likely encoding, hold a marker or today's date."""
    days = {datetime.now(UTC), datetime.now()}
    forms = ("%Y-%m-%d", "%Y%m%d", "%Y:%m:%d", "%d %b", "%b %e ", "%d %B")
    words = [MARK, *more, *(day.strftime(form).lower() for day in days for form in forms)]
    needles = [word.encode(code) for word in words for code in ("utf-8", "utf-16-le")]
    found = []
    for path, data in snapshot(folder).items():
        parts = [path.relative_to(folder).as_posix().encode()]
        parts += [b64decode(each) for each in re.findall(rb"base64,([\w+/=]+)", data)]
        parts.append(re.sub(rb"base64,[\w+/=]+", b"", data))
        for start in re.finditer(rb"\x78[\x01\x5e\x9c\xda]", data):
            with suppress(zlib.error):
                parts.append(
                    zlib.decompressobj().decompress(data[start.start() : start.end() + 2**16])
                )
        text = b"\n".join(parts).lower()
        if any(needle in text for needle in needles):
            found.append(path.name)
    return sorted(found)


def test_no_marker_survives_in_any_export_model_or_validation_table(
    run, phantom_study, tmp_path, monkeypatch
):
    monkeypatch.setattr("getpass.getuser", lambda: f"{MARK}-operator")
    vendor = {
        "description": f"{{{MARK} Smith}}",
        "serial_number": MARK,
        "hsiscope_pixel_size_um": 100,
    }
    study = Study.open_or_create(tmp_path / f"{MARK}-study")
    folder = study.folder.name
    for number, source in enumerate(phantom_study.scans()):
        cube, name = open_file(source.path).cube, f"{MARK}-in/{MARK}-{number}"
        values = cube.read()[::15].transpose(1, 2, 0)
        write_envi(tmp_path / f"{name}.hdr", values, nm=cube.info.wavelengths_nm[::15], **vendor)
        ids = f"--patient {MARK}{number // 2} --specimen {MARK}s{number} --face {MARK}f"
        run(f"import {name}.hdr --study {folder} {ids} --reflectance")
        study.add_labels(study.scans()[-1].id, read_labels(source.labels), "drawn")
    scan = study.scans()[2]
    labels = read_labels(scan.labels)
    study.add_prediction(scan.id, prediction_from(labels, simulated=False))
    loop = Loop(points=((1, 1), (1, 5), (5, 5)), is_tumor=True)
    edge = EdgeMark(start=(0, 0), via=(50, 0), end=(100, 0), name=MARK)
    notes = MarginNotes(
        Scheme(name=MARK, limits_mm=(2,)),
        SpecimenDetails(faces=(MARK,), inks={MARK: MARK}),
        Orientation(face=MARK, markers=(Marker(name=MARK, at=(9, 9)),), edges=(edge,)),
        signed(Review(labels=labels, loops=(loop,)), f"Dr {MARK}"),
    )
    save_notes(study, scan, MarginNotes(), notes)
    other = study.scans()[0]
    study.add_prediction(other.id, prediction_from(read_labels(other.labels), simulated=False))
    save_notes(study, other, MarginNotes(), MarginNotes(details=SpecimenDetails(site=MARK)))
    write_im3(tmp_path / f"{MARK}.im3", counts(), comment=MARK)

    path, other_path = (shlex.quote(str(each.path)) for each in (scan, other))
    for ending in ("ome.tif", "mat", "png"):
        run(f"export {path} kept/a.{ending} --identified")
    assert leaks(tmp_path / "kept") == ["a.mat", "a.ome.tif", "a.png"]

    sources = [
        path,
        other_path,
        f"{MARK}-in/{MARK}-0.hdr",
        f"{MARK}.im3",
        "kept/a.ome.tif",
        "kept/a.mat",
    ]
    for number, source in enumerate(sources):
        for ending in ("ome.tif", "hdr", "mat", "png", "raw.ome.tif --raw"):
            run(f"export {source} out/{number}.{ending}")
    run(f"export {folder} out/set")
    for ending in ("geojson", "tif", "png"):
        run(f"labels export {path} out/labels.{ending}")
    for ending in ("csv", "svg"):
        run(f"spectra {folder} out/spectra.{ending}")
    run(f"map {path} pca out/map.svg")
    run(f"train {folder} {QUICK} --out out/model.safetensors")
    run(f"crossval {folder} {QUICK} --out out/validation")
    assert leaks(tmp_path / "out", [each.id for each in study.scans()] + [tmp_path.name]) == []
    run(f"predict {path} --model out/model.safetensors --out out/predicted")
    assert leaks(tmp_path / "out" / "predicted") == []

    with tifffile.TiffFile(tmp_path / "out" / "0.ome.tif") as tiff:
        assert uuid.UUID(re.search(r'UUID="([^"]+)"', tiff.ome_metadata)[1]).version == 4
        assert run(f"study list {folder}")["scans"][2]["pseudonyms"][0] in tiff.ome_metadata
