import csv
import json
from xml.etree import ElementTree

import numpy as np
import pytest
import shapely
import tifffile
from PIL import Image
from scipy.spatial.distance import cosine
from typer.testing import CliRunner

from hsiscope.cli.main import app
from hsiscope.core.errors import HsiscopeError
from hsiscope.core.labels import LabelClass, LabelImage
from hsiscope.formats.label_image import read_labels
from hsiscope.workflows.files.opening import open_file
from tests.histology.phantom_slides import section_of


def run(*arguments):
    done = CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return json.loads(done.stdout)


def table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def scan(phantom_study):
    return phantom_study.scans()[2]


def test_register_saves_a_revision_only_when_told_what_names_mean_and_to_replace(
    phantom_study, scan, tmp_path
):
    truth = tifffile.imread(scan.labels)
    slide, outlines, pairs = section_of(truth, tmp_path)
    header = "slide_x,slide_y,cube_x,cube_y"
    np.savetxt(tmp_path / "pairs.csv", pairs, delimiter=",", header=header, comments="")
    command = ["register", scan.path, slide, outlines, "--landmarks", tmp_path / "pairs.csv"]
    with pytest.raises(HsiscopeError, match="--overwrite"):
        run(*command, "--map", "CaP=tumor")
    with pytest.raises(HsiscopeError, match='--map "CaP=tumor"'):
        run(*command, "--overwrite")
    mapping = ["--map", "CaP=tumor", "--rest", "normal"]
    result = run(*command, *mapping, "--overwrite", "--check", tmp_path / "check.png")
    assert result["error_mm"] == result["band_mm"] < 0.4
    assert (result["mirrored"], len(result["landmark_errors_mm"])) == (True, len(pairs))
    codes = tifffile.imread(result["labels"])
    assert set(np.unique(codes)) == {0, 1, 2, 3}
    assert np.mean(codes[codes > 1] == truth[codes > 1]) > 0.95
    assert phantom_study.label_revisions(scan.id)[-1].source.startswith("histology (error 0.")
    assert Image.open(tmp_path / "check.png").width > 1000


@pytest.mark.parametrize("name", ["a.geojson", "a.tif", "a.png"])
def test_labels_come_back_from_an_export_pixel_for_pixel(scan, tmp_path, name):
    before = read_labels(scan.labels)
    run("labels", "export", scan.path, tmp_path / name)
    with pytest.raises(HsiscopeError, match="exists"):
        run("labels", "export", scan.path, tmp_path / name)
    classes = ["--classes", "1=background,2=normal,3=tumor"] * name.endswith("png")
    result = run("labels", "import", scan.path, tmp_path / name, "--overwrite", *classes)
    after = read_labels(type(scan.path)(result["labels"]))
    np.testing.assert_array_equal(after.codes, before.codes)
    assert after.classes == before.classes


def test_exported_geojson_is_what_qupath_asks_for(scan, tmp_path):
    run("labels", "export", scan.path, tmp_path / "a.geojson")
    document, codes = json.loads((tmp_path / "a.geojson").read_text()), tifffile.imread(scan.labels)
    assert (document["type"], document["hsiscope"]["simulated"]) == ("FeatureCollection", True)
    tumor = document["features"][2]
    assert tumor["properties"] == {
        "objectType": "annotation",
        "classification": {"name": "tumor", "color": [255, 214, 10]},
    }
    area = shapely.from_geojson(json.dumps(tumor))
    assert area.is_valid
    assert area.centroid.coords[0] == pytest.approx(
        np.argwhere(codes == 3).mean(axis=0)[::-1] + 0.5
    )
    assert run("labels", "outlines", tmp_path / "a.geojson")["outlines"][2]["area_px"] == np.sum(
        codes == 3
    )


def test_a_slides_outlines_are_not_imported_as_the_cubes(scan, shared_data):
    slide_outlines = shared_data / "annotations" / "aperio_prostate.xml"
    with pytest.raises(HsiscopeError, match="register"):
        run("labels", "import", scan.path, slide_outlines, "--overwrite")


def test_history_and_restore(phantom_study, scan):
    first = read_labels(scan.labels)
    phantom_study.add_labels(scan.id, LabelImage(first.codes * 0, first.classes), "drawn")
    np.testing.assert_array_equal(
        tifffile.imread(run("labels", "restore", scan.path, 1)["labels"]), first.codes
    )
    sources = [each["source"] for each in run("labels", "history", scan.path)["revisions"]]
    assert sources[1:] == ["drawn", f"{sources[0]}; last edit: restored revision 1"]
    with pytest.raises(HsiscopeError, match="no revision 9"):
        run("labels", "restore", scan.path, 9)


def test_a_studys_class_means_weigh_each_patient_once(phantom_study, tmp_path):
    run("spectra", phantom_study.folder, tmp_path / "a.csv")
    rows = [row for row in table(tmp_path / "a.csv") if row["wavelength_nm"] == "650"]
    (tumor,) = (row for row in rows if row["name"] == "tumor")
    values = {}
    for scan in phantom_study.scans():
        band = open_file(scan.path).cube.band(40)[tifffile.imread(scan.labels) == 3]
        values.setdefault(scan.subject.patient, []).extend(band)
    # Glare, which the table leaves out, is a percent or two of the pixels.
    means = [np.mean([v for v in each if v < 0.7]) for each in values.values()]
    assert float(tumor["mean"]) == pytest.approx(np.mean(means), abs=0.005)
    assert float(tumor["sd"]) == pytest.approx(np.std(means, ddof=1), abs=0.005)
    assert (tumor["count"], tumor["counted"], tumor["simulated"]) == ("2", "patients", "yes")


def test_pixels_views_and_names_that_stay_text(phantom_study, scan, tmp_path):
    run("spectra", scan.path, tmp_path / "a.csv", "--pixel", "50,40", "--view", "absorbance")
    expected = -np.log10(open_file(scan.path).cube.spectrum(50, 40))
    np.testing.assert_allclose(
        [float(r["mean"]) for r in table(tmp_path / "a.csv")], expected, rtol=1e-6
    )
    labels, name = read_labels(scan.labels), "=SUM($\\x$)<b>"
    classes = (*labels.classes[:2], LabelClass.named(3, name))
    phantom_study.add_labels(scan.id, LabelImage(labels.codes, classes), "drawn")
    for file in ("b.csv", "b.svg"):
        run("spectra", scan.path, tmp_path / file)
    assert table(tmp_path / "b.csv")[-1]["name"] == f"'{name}"
    assert ElementTree.parse(tmp_path / "b.svg").getroot().tag.endswith("svg")
    assert "SIMULATED" in (tmp_path / "b.svg").read_text("utf-8")


def test_maps_as_values_and_as_a_figure(scan, tmp_path):
    run("map", scan.path, "angle", tmp_path / "a.tif", "--pixel", "50,40")
    angles = tifffile.imread(tmp_path / "a.tif").squeeze()
    first, second = (open_file(scan.path).cube.spectrum(*each) for each in ((50, 40), (0, 0)))
    assert angles[0, 0] == pytest.approx(np.degrees(np.arccos(1 - cosine(first, second))), abs=0.01)
    assert run("map", scan.path, "oxygenation", tmp_path / "a.png")["simulated"]
    with pytest.raises(HsiscopeError, match="own files"):
        run("map", scan.path, "glare", scan.labels, "--overwrite")
