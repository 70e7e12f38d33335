"""The commands, on files that other programs made and in terminals that are not UTF-8."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
import tifffile
from PIL import Image
from typer.testing import CliRunner

from hsiscope.cli.main import app
from hsiscope.core.errors import InputError
from hsiscope.core.labels import STANDARD_CLASSES, LabelImage
from hsiscope.formats.label_image import read_labels
from hsiscope.formats.qupath import read_qupath
from hsiscope.study.study import Study
from hsiscope.study.verification import verify_study
from hsiscope.workflows.models.datasets import Dataset, load_examples
from tests.small_studies import LABELS, add_scan

CLASSES = ("--classes", "1=background,2=normal,3=tumor")
BANDS = ("--wavelengths", "450:900:50", "--pixel-size-um", 100)


def run(*arguments):
    result = CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def squares(gap_px=20):
    """Tumor that stops `gap_px` short of the right edge of the tissue."""
    codes = np.ones((100, 100), np.uint8)
    codes[10:90, 10:90] = 2
    codes[35:65, 60 - gap_px : 90 - gap_px] = 3
    return codes


def test_an_imagej_label_image_gives_its_pixel_size(tmp_path):
    for name, gap_px in (("a.tif", 20), ("b.tif", 15)):
        scale = {"resolution": (1 / 100, 1 / 100), "metadata": {"unit": "um"}}
        tifffile.imwrite(tmp_path / name, squares(gap_px), imagej=True, **scale)
    assert run("margin", tmp_path / "a.tif", *CLASSES)["closest_mm"] == pytest.approx(2, abs=0.1)
    scores = run("score", tmp_path / "a.tif", tmp_path / "b.tif", *CLASSES)
    assert scores["hd95_mm"] == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("command", "name"),
    [
        *((["export"], f"cube.{suffix}") for suffix in ("ome.tif", "hdr", "mat")),
        *((["labels", "export"], f"labels.{suffix}") for suffix in ("tif", "png")),
    ],
)
def test_exported_labels_keep_classes_size_and_simulated(phantom_study, tmp_path, command, name):
    scan = phantom_study.scans()[0]
    run(*command, scan.path, tmp_path / name)
    result = run("margin", tmp_path / name)
    assert result["simulated"]
    assert result["pixel_size_um"] == run("info", scan.path)["pixel_size_um"]
    assert run("score", tmp_path / name, tmp_path / name)["simulated"]


@pytest.mark.parametrize("mode", ["RGB", "RGBA"])
def test_grey_saved_as_colour_is_read_but_colours_are_not(tmp_path, mode):
    path, image = tmp_path / "labels.png", Image.fromarray(squares()).convert(mode)
    image.save(path)
    np.testing.assert_array_equal(read_labels(path, STANDARD_CLASSES).codes, squares())
    image.putpixel((0, 0), (1, 2, 3))
    image.save(path)
    with pytest.raises(InputError, match="single-channel"):
        read_labels(path, STANDARD_CLASSES)


def test_files_with_alike_names_get_reports_of_their_own(tmp_path):
    names = ["run.1", "run.2", *(f"a_long_name_as_a_camera_gives_it_{n}" for n in (1, 2))]
    for name in names:
        tifffile.imwrite(path := tmp_path / f"{name}.tif", squares())
        run("report", path, *CLASSES, "--pixel-size-um", 100, "--out", tmp_path / "reports")
    assert len([*(tmp_path / "reports").glob("*.pdf")]) == len(names)


def test_a_prediction_carries_the_quality_of_a_loose_calibrated_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    ends = [(0, 0), (0.05, 0.05), (0.2, 0.6), (0.3, 0.45)]
    clean = np.array([np.linspace(*each, 10) for each in ends])[squares()]
    tifffile.imwrite("labels.tif", squares())
    np.save("dark.npy", np.zeros_like(clean))
    np.save("white.npy", np.ones_like(clean))
    for name, noise in (("a", 0.005), ("b", 0.005), ("c", 0.005), ("d", 0.005), ("noisy", 0.3)):
        np.save(f"{name}.npy", random.normal(clean, noise))
    rows = [f"{name},{name}.npy,labels.tif" for name in "abcd"]
    (tmp_path / "set.csv").write_text("\n".join(["patient,cube,labels", *rows]), "utf-8")
    options = (*BANDS, "--dark", "dark.npy", "--white", "white.npy")
    run("train", "set.csv", "--out", "m.safetensors", "--recipe", "lda", *CLASSES, *options)
    run("predict", "a.npy", "noisy.npy", "--model", "m.safetensors", "--out", "p", *options)
    assert run("margin", "p/a.labels.tif")["closest_mm"] == pytest.approx(2, abs=0.2)
    why = run("margin", "p/noisy.labels.tif")["why_not_assessed"]
    assert "quality is bad. Signal to noise" in why


def test_a_scan_whose_labels_were_undone_counts_as_unlabelled(tmp_path):
    study = Study.open_or_create(tmp_path / "study")
    kept, undone = add_scan(study), add_scan(study)
    for scan in (kept, undone):
        study.add_labels(scan.id, LABELS, "brush")
    study.add_labels(undone.id, LabelImage(LABELS.codes * 0, LABELS.classes), "undo")
    assert study.scan(undone.id).labels is None
    assert len(study.label_revisions(undone.id)) == 2
    assert len(load_examples(Dataset(study.folder))) == 1
    assert run("export", study.folder, tmp_path / "set")["scans"] == 1
    assert not verify_study(study.folder).problems


def test_a_feature_keeps_its_class_however_its_type_is_spelt(tmp_path):
    area = {"type": "Polygon", "coordinates": [[[0, 0], [4, 0], [4, 4], [0, 0]]]}
    feature = {"type": "feature", "geometry": area, "properties": {"classification": "Tumor"}}
    (tmp_path / "a.geojson").write_text(json.dumps([feature]), "utf-8")
    assert read_qupath(tmp_path / "a.geojson").names == ["Tumor"]


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_text_that_the_terminal_cannot_encode_is_no_crash(tmp_path, encoding):
    np.save(cube := tmp_path / "標本.npy", np.ones((20, 30, 10)))
    for arguments in (["info", cube, *BANDS], ["scan", "--help"]):
        done = subprocess.run(
            [sys.executable, "-m", "hsiscope", *map(str, arguments)],
            env={**os.environ, "PYTHONIOENCODING": encoding},
            capture_output=True,
        )
        assert done.returncode == 0, done.stderr
        assert b"450" in done.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("report a.tif --out a.tif/reports", r"^a\.tif is a file, so"),
        ("margin a.tif --scheme 60", r"less than or equal to 50\.$"),
    ],
)
def test_a_mistake_gets_one_message(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    tifffile.imwrite("a.tif", squares())
    with pytest.raises(InputError, match=message):
        run(*arguments.split(), *CLASSES, "--pixel-size-um", 100)


def test_register_keeps_its_labels_and_its_picture_apart(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("a.npy", np.ones((20, 30, 10)))
    with pytest.raises(InputError, match="a name of its own"):
        run("register", "a.npy", "s.png", "o.xml", "--out", "b.png", "--check", "./b.png", *BANDS)
