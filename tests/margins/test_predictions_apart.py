"""A model's work never passes for plain labels, whichever file it has got into."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import hsiscope
from hsiscope.core.cube import CubeInfo
from hsiscope.core.errors import InputError
from hsiscope.formats.label_image import read_labels
from hsiscope.spectra.quality import Quality
from hsiscope.study.study import Study
from hsiscope.workflows.files.releasing import export_shown
from hsiscope.workflows.files.viewing import load_for_viewing
from hsiscope.workflows.review.annotations import export_labels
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


@pytest.mark.parametrize("source", ["drawn + model 0123; last edit: brush", "quick classifier"])
def test_labels_that_a_model_filled_in_are_refused(scan, tmp_path, source):
    study = Study.holding(scan.path)
    study.add_labels(scan.id, LABELS, source)
    require_refused(saved := study.scan(scan.id).labels)
    for name in ("o.tif", "o.png"):
        export_labels(read_labels(saved), tmp_path / name, "imported", CubeInfo())
        require_refused(tmp_path / name)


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
