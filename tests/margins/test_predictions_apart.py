"""A model's work never passes for plain labels, whichever file it has got into."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tifffile
from typer.testing import CliRunner

import hsiscope
from hsiscope.cli.main import app
from hsiscope.core.cube import CubeInfo
from hsiscope.core.errors import InputError
from hsiscope.formats.label_image import read_label_notes, read_labels
from hsiscope.formats.qupath import read_qupath
from hsiscope.spectra.quality import Quality
from hsiscope.study.study import Study
from hsiscope.workflows.files.releasing import export_shown
from hsiscope.workflows.files.viewing import load_for_viewing
from hsiscope.workflows.review.annotations import export_labels
from hsiscope.workflows.review.labelling import LabelHistory, Provenance, fill_unlabelled
from tests.small_studies import LABELS, add_scan, prediction_from

RELEASED = Path(__file__).parents[1] / "stored_formats" / "v1" / "exports"
PREDICTION = prediction_from(LABELS, simulated=False)


@pytest.fixture
def scan(tmp_path):
    study = Study.open_or_create(tmp_path / "study")
    scan = add_scan(study)
    study.add_prediction(scan.id, replace(PREDICTION, validated=False))
    return study.scan(scan.id)


def margin(path):
    return hsiscope.margin(path, classes="1=background,2=normal,3=tumor", pixel_size_um=100)


def require_refused(*paths):
    for path in paths:
        with pytest.raises(InputError, match=r"Measure the scan in its study.*\.ome\.tif"):
            margin(path)


def test_an_envi_prediction_is_refused_under_any_name_and_in_any_later_export(scan, tmp_path):
    files = hsiscope.export(scan.path, tmp_path / "o.hdr")
    require_refused(*files)
    for name in ("again.ome.tif", "again.mat", "again.hdr"):
        require_refused(*hsiscope.export(tmp_path / "o.hdr", tmp_path / name))
    for suffix in (".img", ".hdr"):
        renamed = (tmp_path / f"o.prediction{suffix}").rename(tmp_path / f"x.labels{suffix}")
    require_refused(renamed)
    np.testing.assert_array_equal(read_labels(renamed).codes, PREDICTION.labels.codes)


def test_the_first_releases_envi_prediction_is_refused_but_not_its_labels(tmp_path):
    for suffix in (".img", ".hdr"):
        renamed = shutil.copy(RELEASED / f"envi.prediction{suffix}", tmp_path / f"x{suffix}")
    require_refused(RELEASED / "envi.hdr", RELEASED / "envi.prediction.hdr", renamed)
    assert margin(RELEASED / "envi.labels.hdr")["outline"] == "labelled"


@pytest.mark.parametrize("name", ["o.ome.tif", "o.mat", "o.hdr"])
def test_a_prediction_given_as_labels_is_refused_but_a_persons_are_not(scan, tmp_path, name):
    bare = replace(load_for_viewing(scan.path), prediction=None)
    export_shown(replace(bare, labels=read_labels(scan.prediction)), tmp_path / name)
    require_refused(tmp_path / name)
    export_shown(replace(bare, labels=LABELS), tmp_path / f"drawn-{name}")
    assert margin(tmp_path / f"drawn-{name}")["outline"] == "labelled"


def reimported(scan, path):
    CliRunner().invoke(app, ["labels", "import", str(scan.path), str(path), "--overwrite"])
    newest = Study.holding(scan.path).label_revisions(scan.id)[-1]
    assert newest.source == "imported"
    return newest.path


@pytest.mark.parametrize("name", ["o.tif", "o.png", "o.geojson"])
def test_labels_that_a_model_filled_in_are_refused_after_a_round_trip(scan, tmp_path, name):
    filled = fill_unlabelled(LABELS, PREDICTION.labels)
    export_labels(filled, tmp_path / name, "drawn", CubeInfo())
    require_refused(reimported(scan, tmp_path / name))
    export_labels(LABELS, tmp_path / name, "drawn", CubeInfo(), overwrite=True)
    assert margin(reimported(scan, tmp_path / name))["outline"] == "labelled"


def test_one_of_a_models_outlines_is_known_without_the_files_own_member(scan, tmp_path):
    export_labels(PREDICTION.labels, path := tmp_path / "o.geojson", "drawn", CubeInfo())
    path.write_text(json.dumps(json.loads(path.read_text())["features"][-1:]))
    require_refused(reimported(scan, path))


@pytest.mark.parametrize(
    ("source", "by_model"),
    [
        ("drawn + model 0123; last edit: brush", True),
        ("quick classifier", True),
        ("corrected prediction", True),
        ("drawn + imported", False),
    ],
)
def test_the_first_release_told_a_models_labels_by_their_source(tmp_path, source, by_model):
    document = json.loads((RELEASED / "labels.geojson").read_text())
    document["hsiscope"]["source"] = source
    (tmp_path / "o.geojson").write_text(json.dumps(document))
    assert read_qupath(tmp_path / "o.geojson").by_model == by_model
    notes = {"hsiscope": read_label_notes(RELEASED / "labels.tif") | {"source": source}}
    tifffile.imwrite(tmp_path / "o.tif", LABELS.codes, description=json.dumps(notes), metadata=None)
    assert read_labels(tmp_path / "o.tif").by_model == by_model


def test_undo_takes_back_a_models_part_and_redo_brings_it_again():
    history = LabelHistory(LABELS, Provenance())
    history.change(fill_unlabelled(LABELS, PREDICTION.labels), Provenance())
    history.undo()
    assert not history.labels.by_model
    history.redo()
    assert history.labels.by_model
    whole = replace(PREDICTION.labels, by_model=False)
    assert not fill_unlabelled(whole, PREDICTION.labels).by_model


def test_a_result_is_measured_only_in_the_study_that_knows_its_scan(scan, tmp_path):
    require_refused(shutil.copytree(scan.prediction.parent, tmp_path / "c") / scan.prediction.name)
    study = Study.holding(scan.path)
    study.add_prediction(scan.id, PREDICTION)
    study.add_quality(scan.id, Quality("bad", 0.5, 0, 20, 0, ()))
    study.set_trashed(scan.id, True)
    assert margin(study.scan(scan.id).prediction)["status"] == "not assessed"


def test_a_predictions_own_record_of_a_bad_scan_goes_into_an_export(scan, tmp_path):
    judged = replace(PREDICTION, scan_quality=Quality("bad", 0.5, 0, 20, 0, ()).to_json())
    hsiscope.export(scan.path, tmp_path / "o.mat", prediction=judged)
    assert margin(tmp_path / "o.mat")["status"] == "not assessed"
