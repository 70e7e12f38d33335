"""The demo model on phantoms that it never saw."""

import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from hsiscope.core.cube import StoredCube
from hsiscope.core.errors import InputError, ModelError
from hsiscope.core.notices import NORMAL_SET_ASIDE
from hsiscope.core.prediction import Reason
from hsiscope.core.progress import silent
from hsiscope.core.stream import feed_band
from hsiscope.formats.label_image import read_labels
from hsiscope.formats.ome_tiff import write_ome_tiff
from hsiscope.formats.prediction_files import read_prediction
from hsiscope.learning import inference
from hsiscope.learning.inference import Predictor
from hsiscope.learning.model_file import Model, read_model
from hsiscope.workflows.files.opening import open_file
from hsiscope.workflows.margins.cases import measure_file
from hsiscope.workflows.models.assessing import DEMO, LiveAssessment
from hsiscope.workflows.models.predicting import predict_files
from hsiscope.workflows.own_normal import reference_from_scan
from hsiscope_resources import DEMO_MODEL
from tests.learning.foreign import COVERS, covered, disc, under_halogen


def opened(study, path):
    return open_file(path).cube, read_labels(study.scan_at(path).labels).codes


@pytest.fixture(scope="module")
def margin(phantoms):
    cube, codes = opened(phantoms[0], phantoms[1][0].margin)
    return StoredCube(cube.read(), cube.info), codes


def test_the_demo_model_is_small_and_its_card_needs_no_torch():
    assert DEMO_MODEL.stat().st_size < 3e6
    code = (
        "import sys; from hsiscope.workflows.models.assessing import DEMO, load_model;"
        "assert load_model(DEMO).card.takes_normal and 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_it_finds_tumor_and_declines_little_ordinary_tissue(demo, phantoms):
    study, patients = phantoms
    aucs, declined = [], []
    for each in patients:
        cube, codes = opened(study, each.margin)
        prediction, tissue = demo.predict(cube), codes > 1
        odds = prediction.probabilities[2] / prediction.probabilities[1:].sum(axis=0)
        aucs.append(roc_auc_score(codes[tissue] == 3, odds[tissue]))
        declined.append(np.mean(prediction.reasons[tissue] == Reason.UNFAMILIAR))
        assert np.mean(prediction.tissue == tissue) > 0.98
        np.testing.assert_array_equal(prediction.labels.codes == 0, prediction.reasons != 0)
    assert np.mean(aucs) > 0.92
    assert np.mean(declined) < 0.06  # The phantoms' pools of blood are among these.


def test_band_by_band_gives_what_a_file_gives(demo, margin):
    cube, _ = margin
    features = demo.begin(cube)
    for band in range(cube.shape[0]):
        feed_band(cube, band, [features])
    live, whole = demo.finish(cube, features), demo.predict(cube)
    assert np.mean(live.labels.codes == whole.labels.codes) > 0.999


@pytest.mark.parametrize("kind", COVERS)
def test_what_is_not_tissue_is_not_assessed(demo, margin, kind):
    cube, codes = margin
    where = disc(codes.shape, 88, 88, 14)
    values = covered(kind, cube.stored, cube.info.wavelengths_nm, where, np.random.default_rng(0))
    called = demo.predict(StoredCube(values, cube.info)).labels.codes
    assert np.mean(called[where] == 0) >= 0.95


def test_a_wrong_lamp_and_a_foreign_scene_are_not_assessed(demo, margin):
    cube, codes = margin
    lit = under_halogen(cube.stored, cube.info.wavelengths_nm)
    assert np.mean(demo.predict(StoredCube(lit, cube.info)).labels.codes[codes > 1] == 0) >= 0.95
    leaf = 0.05 + 0.45 * (np.array(cube.info.wavelengths_nm, np.float32) > 710)
    scene = StoredCube(leaf[:, None, None] * np.ones_like(cube.stored), cube.info)
    assert not demo.predict(scene).labels.codes.any()


@pytest.mark.parametrize("value", [np.nan, 0, -1, 1e30])
@pytest.mark.parametrize("side", [1, 30])
def test_a_blank_cube_is_never_called_normal(demo, margin, value, side):
    prediction = demo.predict(StoredCube(np.full((91, side, side), value), margin[0].info))
    assert prediction.labels.codes.max() <= 1
    assert np.isfinite(prediction.probabilities).all()


def test_an_invalid_value_marks_its_pixel_and_does_not_spread(demo, margin):
    cube, _ = margin
    holed = cube.read()
    holed[40, 88, 88] = np.nan
    before, after = demo.predict(cube), demo.predict(StoredCube(holed, cube.info))
    assert after.reasons[88, 88] == Reason.INVALID
    assert np.abs(after.probabilities - before.probabilities).max() < 0.1


def test_another_pixel_size_is_resampled(demo, margin):
    cube, _ = margin
    finer = StoredCube(
        cube.stored.repeat(3, 1).repeat(3, 2), replace(cube.info, pixel_size_um=100 / 3.1)
    )
    agreement = demo.predict(finer).labels.codes[1::3, 1::3] == demo.predict(cube).labels.codes
    assert agreement.mean() > 0.95


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"simulated": False}, "only on simulated"),
        ({"wavelengths_nm": tuple(np.arange(500.0, 951, 5))}, "from 450 to 900 nm"),
        ({"wavelengths_nm": None}, "does not give its wavelengths"),
        ({"kind": "stored"}, "takes reflectance"),
        ({"pixel_size_um": None}, "pixel size"),
        ({"complete": False}, "incomplete"),
    ],
)
def test_a_cube_that_it_cannot_serve_is_refused(demo, margin, change, message):
    with pytest.raises(ModelError, match=message):
        demo.predict(StoredCube(margin[0].stored, replace(margin[0].info, **change)))


def test_a_damaged_model_is_refused(demo, tmp_path):
    (tmp_path / "cut").write_bytes(DEMO_MODEL.read_bytes()[:-100])
    with pytest.raises(InputError, match="damaged"):
        read_model(tmp_path / "cut")
    for lost in ("screen.centre", "member.1.network.head.bias"):
        arrays = {name: array for name, array in demo.model.arrays.items() if name != lost}
        with pytest.raises(ModelError, match="do not fit its recipe"):
            Predictor(Model(demo.card, arrays))


def test_own_normal_mode_is_surer_of_a_piece_that_is_all_tumor(demo, phantoms):
    """Such a piece has no normal tissue of its own to be read against."""
    study, patients = phantoms
    gains = []
    for each in patients:
        reference = pickle.loads(pickle.dumps(reference_from_scan(demo, each.normal, each.patient)))
        cube, codes = opened(study, each.tumor)
        plain, referred = demo.predict(cube), demo.predict(cube, normal=reference)
        assert (plain.own_normal, referred.own_normal) == (False, True)
        gains.append((referred.probabilities - plain.probabilities)[2][codes == 3].mean())
    assert np.mean(gains) > 0


def test_tumor_that_passes_as_the_reference_is_set_aside_and_normal_is_not(
    demo, phantoms, monkeypatch
):
    monkeypatch.setattr(inference, "require_normal", lambda _: None)
    for each in phantoms[1]:
        cube = open_file(each.margin).cube
        wrong, right = (
            demo.predict(cube, normal=demo.normal_reference(open_file(piece).cube))
            for piece in (each.tumor, each.normal)
        )
        assert (wrong.normal_set_aside, wrong.own_normal) == (True, False)
        assert (right.normal_set_aside, right.own_normal) == (False, True)
        assert np.array_equal(wrong.probabilities, demo.predict(cube).probabilities)


def test_a_result_says_that_its_reference_was_set_aside(phantoms, monkeypatch, tmp_path):
    monkeypatch.setattr(inference, "require_normal", lambda _: None)
    first, unlabelled, notes = phantoms[1][0], tmp_path / "piece.ome.tif", []
    write_ome_tiff(unlabelled, open_file(first.tumor).cube, {}, {}, silent)
    (path,) = predict_files([first.margin], DEMO, tmp_path, normal=unlabelled, note=notes.append)
    assert notes == [f"{first.margin.name}: {NORMAL_SET_ASIDE}"]
    assert NORMAL_SET_ASIDE in measure_file(path).caveats


def test_a_marked_region_serves_as_the_reference(demo, margin):
    cube, codes = margin
    reference = demo.normal_reference(cube, codes == 2)
    assert reference.area_mm2 == pytest.approx(np.sum(codes == 2) * 0.01, rel=0.15)
    for mask, message in [
        (codes == 3, "looks like tumor"),
        (codes > 1, "looks like tumor"),
        (codes == 1, "too little tissue"),
        (codes[1:] == 2, "shape"),
    ]:
        with pytest.raises(ModelError, match=message):
            demo.normal_reference(cube, mask)


def test_a_reference_that_is_missing_foreign_or_tumor_is_refused(demo, phantoms, tmp_path):
    first, second, *_ = phantoms[1]
    for cubes, normal, message in [
        ([first.margin], tmp_path / "absent.ome.tif", "does not exist"),
        ([first.margin], second.normal, f"from the patient {second.patient}"),
        ([first.margin, second.margin], first.normal, "serves one patient"),
        ([first.margin], first.tumor, "looks like tumor"),
        ([first.tumor], first.margin, "tumor"),
    ]:
        with pytest.raises((InputError, ModelError), match=message):
            predict_files(cubes, DEMO, tmp_path, normal=normal)
    assert not list(tmp_path.iterdir())
    stale = replace(reference_from_scan(demo, first.normal, None), model_id="another")
    with pytest.raises(ModelError, match="another model"):
        LiveAssessment(first.margin, demo, normal=stale)


def test_a_reference_is_not_assessed_against_itself(phantoms, tmp_path):
    first = phantoms[1][0]
    written = predict_files([first.margin, first.normal], DEMO, tmp_path, normal=first.normal)
    assert [read_prediction(each).own_normal for each in written] == [True, False]
