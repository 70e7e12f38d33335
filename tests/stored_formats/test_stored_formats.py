"""Whatever a release has written, every later one opens."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from hsiscope.acquisition.protocol import read_protocol
from hsiscope.acquisition.rig import Rig
from hsiscope.acquisition.rig_settings import read_rig
from hsiscope.formats.label_image import read_labels
from hsiscope.formats.qupath import read_qupath
from hsiscope.study.audit import audit_trail
from hsiscope.study.pseudonyms import scan_pseudonyms
from hsiscope.study.study import Study
from hsiscope.study.verification import verify_study
from hsiscope.workflows.files.opening import open_file
from hsiscope.workflows.files.viewing import load_for_viewing
from hsiscope.workflows.margins.cases import measure
from hsiscope.workflows.margins.sources import source_of
from hsiscope.workflows.models.assessing import load_predictor

NM = tuple(range(450, 901, 150))


@pytest.fixture(params=sorted(Path(__file__).parent.glob("v*/")), ids=lambda path: path.name)
def folder(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "copy")


@pytest.fixture
def expected(folder):
    return json.loads((folder / "expected.json").read_text())


def require_annotated(path, expected):
    shown = load_for_viewing(path)
    cube, layers = shown.opened.cube, shown.layers
    assert (cube.info.wavelengths_nm, cube.info.pixel_size_um, cube.info.simulated) == (
        NM,
        200,
        True,
    )
    assert cube.spectrum(20, 30) == pytest.approx(expected["spectrum_at_20_30"], rel=1e-5)
    assert np.bincount(layers["labels"].codes.ravel()).tolist() == expected["label_counts"]
    predicted = np.bincount(layers["prediction"].codes.ravel(), minlength=4)
    assert predicted.tolist() == expected["predicted_counts"]
    if path.suffix != ".hdr":
        notes = measure(source_of(shown)).notes
        assert notes.orientation.axes == {"anterior": 90}
        assert notes.scheme.limits_mm == (2, 4)
        assert notes.correction.by_model
        assert not layers["labels"].by_model


@pytest.mark.parametrize("has_catalog", [True, False])
def test_the_study_opens_and_takes_more(folder, expected, has_catalog):
    if not has_catalog:
        (folder / "study" / "study.sqlite").unlink()
    study = Study(folder / "study")
    whole, moved, unsealed, imported = study.scans()
    assert (moved.subject.patient, len(study.scans(trashed=True))) == ("Moved", 1)
    assert all(open_file(each.white).cube.shape[0] == len(NM) for each in study.references())
    for scan in (whole, imported):
        require_annotated(scan.path, expected)
    cut = open_file(unsealed.path).cube
    assert not unsealed.complete
    assert not cut.info.complete
    assert cut.spectrum(20, 30) == pytest.approx(expected["spectrum_at_20_30"][:3], rel=1e-5)
    assert scan_pseudonyms(study, [whole])[0][0].patient == expected["pseudonym"]
    if "normal_scan" in expected:  # first recorded by 0.2.0
        referred = source_of(load_for_viewing(moved.path))
        assert referred.normal_scan.id == expected["normal_scan"]
        assert referred.prediction.has_anothers_normal
    study.add_labels(moved.id, read_labels(moved.labels), "later")
    assert audit_trail(study)[-1].what == "Saved labels (later)"
    assert verify_study(study.folder).problems == []


def test_the_exports_open(folder, expected):
    exports = folder / "exports"
    for name in ("cube.ome.tif", "raw.ome.tif", "envi.hdr", "v5.mat", "v73.mat"):
        require_annotated(exports / name, expected)
    codes = read_labels(exports / "labels.tif").codes
    assert np.bincount(codes.ravel()).tolist() == expected["label_counts"]
    for path in exports.glob("*.geojson"):
        assert read_qupath(path).by_model == (path.stem == "model")


def test_the_rig_and_the_protocol_open(folder):
    assert read_protocol(folder / "protocol.toml").wavelengths_nm == NM
    with Rig(read_rig(folder / "rig.toml")) as rig:
        assert rig.simulated


def test_the_models_predict_as_they_did(folder, expected):
    cube = open_file(folder / "exports" / "cube.ome.tif").cube
    for name, counts in expected["counts_by_model"].items():
        codes = load_predictor(folder / f"{name}.safetensors").predict(cube).labels.codes
        assert np.bincount(codes.ravel(), minlength=4) == pytest.approx(counts, abs=codes.size / 50)
