import json
import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pypdf import PdfReader
from typer.testing import CliRunner

import hsiscope
from hsiscope.cli.main import app
from hsiscope.core.errors import HsiscopeError
from hsiscope.core.labels import LabelImage, parse_classes
from hsiscope.core.notices import RESEARCH_USE
from hsiscope.core.progress import silent
from hsiscope.formats.label_image import read_labels, write_label_tiff
from hsiscope.formats.prediction_files import prediction_paths, write_prediction
from hsiscope.margins.correction import Loop
from hsiscope.margins.orientation import EdgeMark, Marker, Orientation, SpecimenDetails
from hsiscope.margins.page_layout import _Sheet
from hsiscope.margins.scheme import Scheme
from hsiscope.spectra.quality import Quality
from hsiscope.study.entries import Subject
from hsiscope.workflows.files.viewing import load_for_viewing
from hsiscope.workflows.margins.cases import exportable_margins, measure, measure_file
from hsiscope.workflows.margins.notes import MarginNotes, Review, save_notes, signed
from hsiscope.workflows.margins.report_contents import report_contents
from hsiscope.workflows.margins.sources import source_of_prediction
from hsiscope.workflows.margins.summary import summarise
from tests.margins.margin_shapes import NORMAL, TUMOR, UNASSESSED, Field, predict_by_hand
from tests.small_studies import LABELS, add_scan

CLASSES = ("--classes", "1=background,2=normal,3=tumor")


def run(*arguments):
    result = CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def changed(study, scan, **changes):
    case = measure_file(scan.path)
    save_notes(study, scan, case.notes, replace(case.notes, **changes))
    return measure_file(scan.path)


def page_text(pdf):
    (page,) = PdfReader(pdf).pages
    return " ".join(page.extract_text().split())


@pytest.fixture
def field():
    return Field(100).disc(NORMAL, 10).disc(TUMOR, 3, 4.5)


def test_a_plain_image_needs_its_classes_and_pixel_size(field, tmp_path):
    Image.fromarray(field.codes).save(path := tmp_path / "plain.png")
    result = run("margin", path, *CLASSES, "--pixel-size-um", 200)
    assert result["closest_mm"] == result["lower_mm"] == pytest.approx(5, abs=0.2)
    assert (
        run("margin", path, *CLASSES, "--pixel-size-um", 100, "--scheme", "3")["status"]
        == "under 3 mm"
    )
    for options, way_out in [
        (CLASSES, "--pixel-size-um"),
        (("--pixel-size-um", 100), "--classes"),
        ((*CLASSES, "--pixel-size-um", "nan"), "must be from"),
        (("--classes", "1=background,2=normal,3=lesion", "--pixel-size-um", 100), ":malignant"),
        ((*CLASSES, "--pixel-size-um", 100, "--threshold", 0.3), "--threshold"),
    ]:
        with pytest.raises(HsiscopeError, match=way_out):
            run("margin", path, *options)


def test_own_label_files_name_their_classes(field, tmp_path):
    write_label_tiff(path := tmp_path / "own.tif", field.labels, {})
    assert run("margin", path, "--pixel-size-um", 100)["status"] == "1-5 mm"


def test_a_study_gives_its_labels_their_pixel_size(phantom_study):
    scan = next(each for each in phantom_study.scans() if each.subject.specimen == "tumor")
    result = run("margin", scan.labels)
    assert (result["closest_mm"], result["pixel_size_um"], result["simulated"]) == (0, 100, True)


def test_a_prediction_is_read_with_its_doubt_and_says_when_its_threshold_is_changed(
    field, tmp_path
):
    field.disc(NORMAL, 1, -8.5, malignancy=0.45)
    write_prediction(path := tmp_path / "p.labels.tif", field.prediction())
    own, lowered = run("margin", path), run("margin", path, "--threshold", 0.15)
    assert (own["status"], own["threshold_changed"]) == ("indeterminate", False)
    assert (own["closest_mm"], own["lower_mm"]) == pytest.approx((2.5, 0.5), abs=0.1)
    assert lowered["status"] == "under 1 mm"
    assert lowered["caveats"] == ["Threshold changed to 0.15 from the model's 0.50."]
    prediction_paths(path)[0].unlink()
    with pytest.raises(HsiscopeError, match=r"p\.probability\.tif"):
        run("margin", path)


@pytest.mark.parametrize("fault", ["validated", "malignant", "site", "quality", "incomplete"])
def test_no_verdict_comes_from_an_unfit_model_or_scan(phantom_study, fault):
    scan = phantom_study.scans()[0]
    field = predict_by_hand(phantom_study, scan)
    assert measure_file(scan.path).margins.status == "1-5 mm"
    if fault == "validated":
        phantom_study.add_prediction(scan.id, field.prediction(validated=False))
    elif fault == "malignant":
        labels = LabelImage(field.codes, parse_classes("1=background,2=fat,3=muscle"))
        phantom_study.add_prediction(scan.id, field.prediction(labels=labels, threshold=None))
    elif fault == "site":
        phantom_study.add_prediction(scan.id, field.prediction(model_facts={"site": "Tongue"}))
        assert changed(phantom_study, scan, details=SpecimenDetails(site="tongue")).margins.closest
        changed(phantom_study, scan, details=SpecimenDetails(site="thyroid"))
    elif fault == "quality":
        phantom_study.add_quality(scan.id, Quality("bad", 0.5, 0, 20, 0, ("It is saturated.",)))
    else:
        margins = measure(replace(measure_file(scan.path).source, is_complete=False)).margins
        assert (margins.status, margins.closest_mm) == ("not assessed", None)
        return
    for path in (scan.path, phantom_study.scan(scan.id).prediction):
        result = run("margin", path)
        assert (result["status"], result["closest_mm"], result["lower_mm"]) == (
            "not assessed",
            None,
            None,
        )
        assert fault in result["why_not_assessed"]


def test_a_bad_scan_gives_no_verdict_outside_its_study_either(phantom_study, tmp_path):
    scan = phantom_study.scans()[0]
    phantom_study.add_quality(scan.id, Quality("bad", 0.5, 0, 20, 0, ("It is saturated.",)))
    (made,) = run("predict", scan.path, "--model", "demo", "--out", tmp_path / "out")["predictions"]
    why = run("margin", made["labels"])["why_not_assessed"]
    assert why == "The scan's quality is bad. It is saturated."


def test_a_prediction_of_a_bad_scan_gives_no_verdict_in_python(field):
    bad = Quality("bad", 0.5, 0, 20, 0, ("It is saturated.",)).to_json()
    assert hsiscope.margin(field.prediction())["status"] == "1-5 mm"
    assert hsiscope.margin(field.prediction(scan_quality=bad))["status"] == "not assessed"


@pytest.mark.parametrize("name", ["out.ome.tif", "out.mat"])
def test_an_export_is_measured_by_its_prediction(phantom_study, tmp_path, name):
    predict_by_hand(phantom_study, scan := phantom_study.scans()[0])
    run("export", scan.path, out := tmp_path / name)
    assert run("margin", out)["closest_mm"] == pytest.approx(2.55, abs=0.1)


def test_a_correction_is_a_signed_revision_and_the_prediction_stays(phantom_study, tmp_path):
    scan = phantom_study.scans()[0]
    field = predict_by_hand(phantom_study, scan)
    prediction = phantom_study.scan(scan.id).prediction
    # The loop runs out over the edge, which must stay where it is.
    loop = Loop(
        points=[field.at(x, y) for x, y in [(-7, 1), (-3, 1), (-3, -1), (-7, -1)]], is_tumor=True
    )
    review = signed(measure_file(scan.path).with_loop(loop), "A. Name")
    case = changed(phantom_study, scan, review=review)
    assert (case.margins.closest_mm, case.margins.closest.hour) == (0, 9)
    assert case.review_text.startswith("Outline corrected by A. Name, 20")
    truth, revision = phantom_study.label_revisions(scan.id)
    assert phantom_study.scan(scan.id).labels == truth.path
    assert run("labels", "export", scan.path, tmp_path / "o.png")["source"] == "simulator"
    assert (revision.source, read_labels(revision.path).by_model) == ("corrected prediction", True)
    np.testing.assert_array_equal(read_labels(revision.path).codes == 1, field.codes == 1)
    assert run("margin", prediction)["status"] == "1-5 mm"
    assert changed(phantom_study, scan, review=None).margins.status == "1-5 mm"


def test_a_correction_is_trained_on_only_if_it_is_restored(study):
    scan = add_scan(study)
    corrected = MarginNotes(review=signed(Review(labels=LABELS), "A. Name"))
    save_notes(study, scan, MarginNotes(), corrected)
    assert study.scan(scan.id).labels is None
    run("labels", "restore", scan.path, 1)
    save_notes(study, scan, corrected, MarginNotes())
    np.testing.assert_array_equal(read_labels(study.scan(scan.id).labels).codes, LABELS.codes)


def test_a_correction_that_the_first_release_trained_on_can_be_withdrawn(study):
    scan = add_scan(study)
    study.add_labels(scan.id, LABELS, "corrected prediction")
    save_notes(study, scan, MarginNotes(review=Review("A. Name", labels=LABELS)), MarginNotes())
    assert study.scan(scan.id).labels is None


def test_a_confirmation_holds_only_for_the_outline_that_was_seen(phantom_study):
    scan = phantom_study.scans()[0]
    field = predict_by_hand(phantom_study, scan)
    review = signed(Review(outline_id=measure_file(scan.path).outline_id), "A. Name")
    assert "confirmed by A. Name" in changed(phantom_study, scan, review=review).review_text
    phantom_study.add_prediction(scan.id, field.disc(TUMOR, 1, -2).prediction())
    assert measure_file(scan.path).review is None


@pytest.mark.parametrize(
    ("auc", "status", "is_flagged"),
    [
        (0.55, "not assessed", True),
        (0.8, "no tumor detected", True),
        (0.95, "no tumor detected", False),
    ],
)
def test_a_weak_model_says_so_and_one_near_chance_gives_no_verdict(auc, status, is_flagged):
    facts = {"validation": {"patients": 8, "mean_auc": auc}}
    prediction = Field(100).disc(NORMAL, 5).prediction(model_facts=facts)
    case = measure(source_of_prediction(prediction, Path("piece.tif"), 100))
    assert (case.margins.status, "weak" in "".join(case.caveats)) == (status, is_flagged)


@pytest.mark.parametrize(
    ("specificity", "status", "closest_mm"), [(0.9, "under 1 mm", 0), (0.5, "indeterminate", 6)]
)
def test_a_model_that_overcalls_gives_a_range_and_not_a_false_alarm(
    specificity, status, closest_mm
):
    facts = {"validation": {"patients": 5, "mean_auc": 0.99, "specificity": specificity}}
    field = Field(100).disc(TUMOR, 8, malignancy=0.1).disc(TUMOR, 2)
    prediction = replace(field.prediction(model_facts=facts), threshold=0.02)
    case = measure(source_of_prediction(prediction, Path("piece.tif"), 100))
    assert (case.margins.status, case.margins.lower_mm) == (status, 0)
    assert case.margins.closest_mm == pytest.approx(closest_mm, abs=0.1)
    assert ("50% of held-out normal" in "".join(case.caveats)) == (specificity == 0.5)


def test_an_unvalidated_own_normal_mode_is_named_as_the_cause():
    prediction = replace(Field(100).disc(NORMAL, 5).prediction(), own_normal=True, validated=False)
    margins = measure(source_of_prediction(prediction, Path("piece.tif"), 100)).margins
    assert "own-normal mode was not validated" in margins.why_not_assessed


@pytest.mark.parametrize(("right", "up"), [(1, 0), (0, 1), (-0.6, -0.8)])
def test_the_predicted_figure_never_covers_the_lower_one_on_the_page(right, up):
    field = Field(100, side_mm=22).disc(NORMAL, 10).disc(TUMOR, 2, 6.8 * right, 6.8 * up)
    field.disc(UNASSESSED, 0.5, 9 * right, 9 * up)
    case = measure(source_of_prediction(field.prediction(), Path("piece.tif"), 100))
    figure = _Sheet(report_contents(case, None, silent)[0]).figure
    figure.draw_without_rendering()
    *_, lower, predicted = figure.axes[0].texts
    assert lower.get_text().endswith("mm?")
    assert not lower.get_window_extent().padded(3).overlaps(predicted.get_window_extent().padded(3))


@pytest.fixture
def faces(phantom_study):
    """One specimen: two views of its deep face, and a section that no model has assessed."""
    scans = [
        phantom_study.move_scan(each.id, Subject("Ωμέγα $x$ <b>", "../Левый", face))
        for each, face in zip(phantom_study.scans(), ["a", "b", "section 1"], strict=False)
    ]
    for scan, gap_mm in zip(scans, (3.25, 1.55), strict=False):
        field = predict_by_hand(phantom_study, scan, gap_mm)
        marker = Marker(name="long suture", at=field.at(0, 5))
        named = EdgeMark(
            start=field.at(0, -5), via=field.at(-5, 0), end=field.at(0, 5), name="SECRET"
        )
        orientation = Orientation(face="deep", markers=(marker,), edges=(named,))
        changed(phantom_study, scan, orientation=orientation.pointing("anterior", 90))
    details = SpecimenDetails(site="SECRET", side="left", inks={"blue": "anterior"})
    changed(
        phantom_study, scans[2], details=details, scheme=Scheme(name="SECRET", limits_mm=(1, 5))
    )
    return scans


def test_a_summary_has_the_closest_view_and_what_was_not_seen(faces):
    assert summarise(measure_file(faces[0].path)).sentences() == [
        "Closest of 3 scans: 1.5 mm, anterior edge (blue ink), 3 o'clock from the long suture "
        "(deep face).",
        "A scan gave no verdict: section 1.",
        "No scan is recorded of these faces: mucosal.",
    ]


def test_a_page_tells_of_a_closer_view_of_its_face_and_of_one_with_no_verdict(phantom_study, faces):
    def caveats(scan):
        page, values = report_contents(measure_file(scan.path), None, silent)
        assert page.caveats == values["caveats"]
        return [each for each in page.caveats if "view of this face" in each]

    assert caveats(faces[0]) == ["In another view of this face it could be 1.5 mm."]
    assert caveats(faces[1]) == []
    changed(phantom_study, faces[2], orientation=Orientation(face="Deep"))
    assert caveats(faces[1]) == ["Another view of this face gave no verdict."]


def test_a_changed_threshold_holds_for_every_view_in_a_report(faces):
    case = measure(measure_file(faces[0].path).source, threshold=0.2)
    assert ["changed threshold" in e.headline for e in summarise(case).views] == [True, True, False]


def test_another_pixel_size_and_the_trash_are_told_of(phantom_study, faces):
    path = faces[0].path
    assert run("margin", path, "--pixel-size-um", 100)["caveats"] == []
    phantom_study.set_trashed(faces[0].id, True)
    assert run("margin", path, "--pixel-size-um", 1000)["caveats"] == [
        "Pixel size changed to 1000 µm from 100 µm.",
        "This scan is in the trash.",
    ]


def test_an_exports_page_has_the_scans_picture(faces, tmp_path):
    run("export", faces[0].path, export := tmp_path / "a.ome.tif")
    pages = [report_contents(measure_file(e), None, silent)[0] for e in (faces[0].path, export)]
    np.testing.assert_array_equal(*(each.picture for each in pages))


def test_a_page_says_when_its_colours_are_false(study):
    page, _ = report_contents(measure_file(add_scan(study).path, None, 100), None, silent)
    assert "in false colour" in page.subtitle


def test_a_specimens_details_outlive_the_scan_that_they_were_saved_with(phantom_study, faces):
    phantom_study.set_trashed(faces[2].id, True)
    assert measure_file(faces[0].path).notes.details.inks == {"blue": "anterior"}


def test_exported_margins_hold_no_typed_text(faces):
    values = exportable_margins(load_for_viewing(faces[1].path))
    text = json.dumps(values, ensure_ascii=False, allow_nan=False)
    assert values["closest_mm"] == pytest.approx(1.55, abs=0.1)
    assert not [each for each in ("SECRET", "suture", "Левый", faces[1].id) if each in text]


def test_a_report_has_one_page_for_each_face(phantom_study, faces, tmp_path):
    command = ("report", phantom_study.folder, "--specimen", "../левый", "--out", tmp_path / "out")
    reports = {
        json.loads(Path(each["json"]).read_bytes())["scan"]: each
        for each in run(*command)["reports"]
    }
    assert reports.keys() == {faces[1].id, faces[2].id}
    assert len(list((tmp_path / "out").iterdir())) == 6
    text = page_text(reports[faces[1].id]["pdf"])
    for expected in (
        "Ωμέγα $x$ <b> · ../Левый",
        "SIMULATED",
        "as the camera saw it",
        "1.5 mm, anterior edge (blue ink), 3 o'clock",
        "deep face: 3.2 mm",
        "mean AUC 0.910",
        "min before the scan",
        f"by {faces[1].operator}",
        RESEARCH_USE,
    ):
        assert expected in text
    assert "clear" not in text.lower()
    assert "No model has assessed" in page_text(reports[faces[2].id]["pdf"])
    with Image.open(reports[faces[1].id]["png"]) as png:
        assert png.height / png.width == pytest.approx(math.sqrt(2), abs=0.01)
    with pytest.raises(HsiscopeError, match="already exists"):
        run(*command)


def test_the_picture_in_a_report_is_not_mirrored(tmp_path):
    field = Field(100).disc(NORMAL, 10).disc(TUMOR, 2, 5, 5)
    write_label_tiff(path := tmp_path / "own.tif", field.labels, {})
    (report,) = run("report", path, "--pixel-size-um", 100, "--out", tmp_path / "r.pdf")["reports"]
    with Image.open(report["png"]) as png:
        pixels = np.asarray(png.convert("RGB"))[:1000]
    tumor, tissue = (
        np.argwhere((pixels == colour).all(axis=2)).mean(axis=0)
        for colour in [(255, 214, 10), (95,) * 3]
    )
    assert tumor[0] < tissue[0]
    assert tumor[1] > tissue[1]
