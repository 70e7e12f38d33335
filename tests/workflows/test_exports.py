"""Exports, as independent readers see them and as hsiscope opens them again."""

import csv
from dataclasses import replace
from importlib.resources import files

import numpy as np
import ome_types
import pymatreader
import pytest
import scipy.io
import spectral
import tifffile
import xmlschema
from PIL import Image

from hsiscope.core.errors import Cancelled, HsiscopeError, InputError
from hsiscope.formats import matlab
from hsiscope.formats.label_image import read_labels
from hsiscope.margins.orientation import EdgeMark, Orientation, SpecimenDetails
from hsiscope.study.entries import Subject
from hsiscope.study.study import Study
from hsiscope.workflows.files.importing import import_cube
from hsiscope.workflows.files.opening import OpenOptions
from hsiscope.workflows.files.releasing import ExportOptions, export_shown
from hsiscope.workflows.files.training_set import export_training_set
from hsiscope.workflows.files.viewing import load_for_viewing
from hsiscope.workflows.margins.cases import exportable_margins, measure
from hsiscope.workflows.margins.notes import MarginNotes, save_notes
from hsiscope.workflows.margins.sources import source_of
from hsiscope.workflows.models.datasets import Dataset, load_examples
from tests.foreign_files import NM, counts, write_envi
from tests.small_studies import LABELS, add_scan, prediction_from, snapshot


@pytest.fixture
def shown(phantom_study):
    scan = phantom_study.scans()[2]
    phantom_study.add_prediction(scan.id, prediction_from(read_labels(scan.labels)))
    return load_for_viewing(scan.path)


def by_hand(shown):
    """Reflectance (row, col, band) from the study's files, without hsiscope."""
    raw, dark, white = (tifffile.imread(each).astype(float) for each in shown.opened.files)
    return np.where(raw < 65535, 0.99 * (raw - dark) / (white - dark), np.nan).transpose(1, 2, 0)


@pytest.mark.parametrize("raw", [False, True])
def test_ome_tiff_is_valid_and_other_readers_find_everything(shown, tmp_path, raw):
    export_shown(shown, path := tmp_path / "o.ome.tif", ExportOptions(raw=raw))
    with tifffile.TiffFile(path) as tiff:
        xml, images = tiff.ome_metadata, {each.name: each.asarray() for each in tiff.series}
    xmlschema.XMLSchema(str(files("ome_types") / "ome-2016-06.xsd"), allow="local").validate(xml)
    pixels = ome_types.from_xml(xml).images[0].pixels
    assert [each.emission_wavelength for each in pixels.channels] == list(range(450, 901, 5))
    assert pixels.physical_size_x == 100
    if raw:
        for name, file in zip(
            ["simulated values as stored", "dark", "white"], shown.opened.files, strict=True
        ):
            np.testing.assert_array_equal(images[name], tifffile.imread(file), strict=True)
    else:
        np.testing.assert_allclose(
            images["simulated reflectance"].transpose(1, 2, 0), by_hand(shown), 1e-5
        )
    np.testing.assert_array_equal(images["labels"], tifffile.imread(shown.scan.labels))
    np.testing.assert_array_equal(images["probability"], shown.prediction.probabilities)


@pytest.mark.parametrize(
    ("name", "raw"), [("o.ome.tif", False), ("o.ome.tif", True), ("o.mat", False)]
)
def test_an_export_opens_and_imports_with_nothing_lost(phantom_study, shown, tmp_path, name, raw):
    rows = len(shown.labels.codes)
    cut = EdgeMark(start=(0, 0), via=(rows / 2, 0), end=(rows, 0), is_surgical=False)
    notes = MarginNotes(orientation=Orientation(axes={"anterior": 90}, edges=(cut,)))
    save_notes(phantom_study, shown.scan, MarginNotes(), notes)
    export_shown(shown, tmp_path / name, ExportOptions(raw=raw))
    margins = exportable_margins(shown)
    assert margins["closest_mm"] is not None
    assert (
        load_for_viewing(tmp_path / name).exported_notes["margins"]["closest_mm"]
        == margins["closest_mm"]
    )
    scan = import_cube(Study.open_or_create(tmp_path / "other"), tmp_path / name, Subject("a", "b"))
    for again in (load_for_viewing(tmp_path / name), load_for_viewing(scan.path)):
        np.testing.assert_array_equal(again.opened.cube.read(), shown.opened.cube.read())
        assert again.opened.cube.info == shown.opened.cube.info
        assert again.quality == source_of(shown).quality
        for layer, image in shown.layers.items():
            assert again.layers[layer].classes == image.classes
            np.testing.assert_array_equal(again.layers[layer].codes, image.codes)
        for field, value in vars(shown.prediction).items():
            if field != "labels":
                np.testing.assert_equal(getattr(again.prediction, field), value)
        assert measure(source_of(again)).notes.orientation == notes.orientation
        assert exportable_margins(again) == margins


def test_a_verdict_that_was_withheld_is_still_withheld_in_an_export(phantom_study, shown, tmp_path):
    save_notes(
        phantom_study, shown.scan, MarginNotes(), MarginNotes(details=SpecimenDetails(site="toe"))
    )
    export_shown(shown, tmp_path / "o.ome.tif")
    assert exportable_margins(load_for_viewing(tmp_path / "o.ome.tif"))["status"] == "not assessed"


def test_envi_with_its_classification(shown, tmp_path):
    export_shown(shown, tmp_path / "o.hdr")
    cube, labels = (spectral.open_image(str(tmp_path / name)) for name in ("o.hdr", "o.labels.hdr"))
    np.testing.assert_allclose(cube.open_memmap(), by_hand(shown), 1e-5)
    assert cube.bands.centers == list(range(450, 901, 5))
    assert labels.metadata["file type"] == "ENVI Classification"
    assert labels.metadata["class names"] == ["Unclassified", "background", "normal", "tumor"]
    np.testing.assert_array_equal(labels.read_band(0), shown.labels.codes)
    assert load_for_viewing(tmp_path / "o.img").opened.cube.info == shown.opened.cube.info


@pytest.mark.parametrize(("limit", "load"), [(10**9, scipy.io.loadmat), (0, pymatreader.read_mat)])
def test_matlab_in_both_versions(shown, tmp_path, monkeypatch, limit, load):
    monkeypatch.setattr(matlab, "_LARGEST_V5_BYTES", limit)
    export_shown(shown, tmp_path / "o.mat")
    held = load(str(tmp_path / "o.mat"))
    np.testing.assert_allclose(held["cube"], by_hand(shown), 1e-5)
    np.testing.assert_array_equal(held["labels"], shown.labels.codes)
    assert held["wavelengths_nm"].ravel().tolist() == list(range(450, 901, 5))
    assert held["simulated"]
    again = load_for_viewing(tmp_path / "o.mat")
    np.testing.assert_array_equal(again.opened.cube.read(), shown.opened.cube.read())
    np.testing.assert_array_equal(again.prediction.probabilities, shown.prediction.probabilities)
    assert read_labels(tmp_path / "o.mat").classes == shown.labels.classes


def test_the_picture_shows_the_overlay_and_says_that_it_is_simulated(shown, tmp_path):
    export_shown(shown, tmp_path / "o.png")
    with Image.open(tmp_path / "o.png") as image:
        assert "SIMULATED" in image.text["Description"]
        codes, zoom = shown.labels.codes, image.width // shown.labels.codes.shape[1]
        picture = np.asarray(image, int)[: len(codes) * zoom : zoom, : codes.shape[1] * zoom : zoom]
    yellowness = picture[..., 1] - picture[..., 2]
    assert np.median(yellowness[codes == 3]) > 50 > np.median(yellowness[codes == 2])


@pytest.mark.parametrize(
    "shape", [(1, 1, 5), (6, 1, 5), (1, 7, 5), (4, 3, 1), (1, 1, 1), (3, 3, 3)]
)
@pytest.mark.parametrize("name", ["o.ome.tif", "o.hdr", "o.mat"])
def test_thin_cubes_keep_their_shape(tmp_path, shape, name):
    shown = load_for_viewing(write_envi(tmp_path / "c.hdr", counts(shape), nm=NM[: shape[2]]))
    labels = replace(LABELS, codes=LABELS.codes[: shape[0], : shape[1]])
    export_shown(replace(shown, labels=labels), tmp_path / name)
    again = load_for_viewing(tmp_path / name)
    np.testing.assert_array_equal(again.opened.cube.read(), shown.opened.cube.read())
    np.testing.assert_array_equal(again.labels.codes, labels.codes)


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize("interleave", ["bsq", "bil", "bip"])
def test_any_layout_is_exported_whole_across_strips_and_flushes(
    tmp_path, monkeypatch, interleave, raw
):
    monkeypatch.setattr("hsiscope.core.stream._STRIP_VALUES", 1)
    monkeypatch.setattr("hsiscope.formats.planes._BYTES_BETWEEN_FLUSHES", 1000)
    values = counts((40, 7, 5))
    shown = load_for_viewing(write_envi(tmp_path / "c.hdr", values, interleave=interleave))
    assert shown.opened.cube.is_planar == (interleave == "bsq")
    export_shown(shown, path := tmp_path / "o.ome.tif", ExportOptions(raw=raw))
    np.testing.assert_array_equal(tifffile.imread(path), values.transpose(2, 0, 1))


def test_a_study_becomes_a_training_set_that_trains_as_the_study_does(phantom_study, tmp_path):
    phantom_study.set_trashed(phantom_study.scans()[0].id, True)
    table, count = export_training_set(phantom_study, tmp_path / "set")
    with table.open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert count == len(rows) == 5
    for row in rows:
        assert (
            tifffile.imread(table.parent / row["cube"]).shape[1:]
            == tifffile.imread(table.parent / row["labels"]).shape
        )

    def by_patient(path):
        sums = {}
        for each in load_examples(Dataset(path)):
            sums.setdefault(each.patient, []).append(
                (np.nansum(each.cube.read()), each.labels.codes.sum())
            )
        return sorted(map(sorted, sums.values()))

    assert by_patient(table) == by_patient(phantom_study.folder)
    assert (
        export_training_set(phantom_study, tmp_path / "again")[0].read_text() == table.read_text()
    )


@pytest.mark.parametrize("name", ["o.ome.tif", "o.hdr", "o.mat", "o.png", "set"])
def test_an_export_neither_overwrites_nor_leaves_half_a_file(study, tmp_path, name):
    scan, out = add_scan(study), tmp_path / "out"
    study.add_labels(scan.id, LABELS, "brush")

    def export(overwrite, progress=lambda *_: None):
        options = ExportOptions(overwrite=overwrite)
        if name == "set":
            return export_training_set(study, out, options, progress)
        return export_shown(load_for_viewing(scan.path), out / name, options, progress)

    def cancel(step, fraction):
        raise Cancelled

    with pytest.raises(Cancelled):
        export(False, cancel)
    assert snapshot(out) == {}
    export(False)
    before = snapshot(out)
    with pytest.raises(InputError, match="already exists"):
        export(False)
    with pytest.raises(Cancelled):
        export(True, cancel)
    assert snapshot(out) == before
    export(True)
    assert snapshot(out).keys() == before.keys()


def test_identified_cubes_are_not_left_among_a_de_identified_training_set(study, tmp_path):
    study.add_labels(add_scan(study).id, LABELS, "brush")
    export_training_set(study, tmp_path / "set", ExportOptions(identified=True))
    before = snapshot(tmp_path / "set")
    with pytest.raises(InputError, match="Export to an empty folder"):
        export_training_set(study, tmp_path / "set", ExportOptions(overwrite=True))
    assert snapshot(tmp_path / "set") == before


def test_an_earlier_envi_exports_labels_do_not_outlive_it(tmp_path):
    shown, out = (
        load_for_viewing(write_envi(tmp_path / "c.hdr", counts())),
        tmp_path / "out" / "o.hdr",
    )
    export_shown(replace(shown, labels=LABELS), out)
    export_shown(shown, out, ExportOptions(overwrite=True))
    assert sorted(each.name for each in out.parent.iterdir()) == ["o.hdr", "o.img"]


def test_sources_and_a_studys_own_files_are_never_overwritten(study, tmp_path):
    cube, dark = (
        write_envi(tmp_path / "c.img.hdr", counts(), suffix=""),
        write_envi(tmp_path / "d.hdr", counts()),
    )
    shown = load_for_viewing(
        cube, OpenOptions(dark, write_envi(tmp_path / "w.hdr", counts(level=9)))
    )
    targets = [cube, dark, tmp_path / "c.hdr", add_scan(study).path]
    before = snapshot(tmp_path)
    for target in targets:
        with pytest.raises(HsiscopeError, match=r"being exported|own files"):
            export_shown(shown, target, ExportOptions(overwrite=True))
    assert snapshot(tmp_path) == before
