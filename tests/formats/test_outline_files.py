import json
from xml.etree import ElementTree

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from hsiscope.core.errors import InputError
from hsiscope.formats.landmark_table import read_landmarks
from hsiscope.histology.outlining import read_outlines

SQUARE = [[0, 0], [10, 0], [10, 10], [0, 10], [0, 0]]


def region(points, kind="0", extra=""):
    vertices = "".join(f'<Vertex X="{x}" Y="{y}"/>' for x, y in points)
    return f'<Region Type="{kind}" {extra}><Vertices>{vertices}</Vertices></Region>'


def imagescope(*layers):
    body = "".join(
        f'<Annotation Id="{number}" Name="{name}"><Regions>{regions}</Regions></Annotation>'
        for number, (name, regions) in enumerate(layers, 1)
    )
    return f"<Annotations>{body}</Annotations>"


def feature(**properties):
    geometry = {"type": "Polygon", "coordinates": [SQUARE]}
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def read(tmp_path, name, text, encoding="utf-8"):
    (tmp_path / name).write_bytes(text.encode(encoding))
    return read_outlines(tmp_path / name)


def vertices_of(path):
    for each in ElementTree.parse(path).iter("Vertices"):
        yield np.array([complex(float(point.get("X")), float(point.get("Y"))) for point in each])


def area_miscounted(ring):
    """The shoelace formula weights each face by how often the line winds around it."""
    line = shapely.LinearRing(np.column_stack([ring.real, ring.imag]))
    faces = shapely.polygonize([shapely.node(line)]).geoms
    total = 0
    for face in faces:
        spokes = ring - complex(*face.point_on_surface().coords[0])
        turns = round(np.angle(np.roll(spokes, -1) / spokes).sum() / (2 * np.pi))
        total += face.area * (turns * (1 if line.is_ccw else -1) - (turns != 0))
    return total


def test_real_files_give_the_areas_that_other_programs_found(shared_data):
    listed = json.loads((shared_data / "expected.json").read_text())["annotations"]
    assert len(listed) == 5
    for expected in listed:
        outlines = read_outlines(shared_data / expected["path"])
        areas = [each.area.area for each in outlines.items]
        if "regions" in expected:
            # Where the pen overshot, ImageScope counts the sliver that it went round twice.
            twice = [area_miscounted(each) for each in vertices_of(shared_data / expected["path"])]
            written = expected["area_px_written_by_imagescope"]
            assert areas == pytest.approx(written, rel=0.0011)
            assert np.add(areas, twice) == pytest.approx(written, abs=0.5)
            assert outlines.names == ["CaP", "Layer 3", "Layer 4"]
        else:
            polygons = [part for each in outlines.items for part in each.area.geoms]
            assert sum(areas) == pytest.approx(expected["area_px"], abs=0.1)
            assert len(polygons) == expected["polygons"]
            assert sum(len(each.interiors) for each in polygons) == expected["holes"]
            assert len(areas) + outlines.skipped == expected["objects"]


def test_halo_is_named(shared_data):
    with pytest.raises(InputError, match="HALO"):
        read_outlines(shared_data / "annotations" / "halo.xml")


def test_a_negative_region_cuts_its_own_layer_but_not_an_island(tmp_path):
    hole = region([(2, 2), (8, 8)], "1", 'NegativeROA="1"')
    island = region([(4, 4), (6, 6)], "1")
    text = imagescope(("tumor", region(SQUARE) + hole + island), ("fat", region(SQUARE)))
    assert [each.area.area for each in read(tmp_path, "a.xml", text).items] == [64, 4, 100]


def test_ellipses_lines_notes_and_decimal_commas(tmp_path):
    regions = region([("0,5", 0), ("20,5", 10)], "2", 'Text="unsure"') + region(SQUARE[:2], "4")
    outlines = read(tmp_path, "a.xml", imagescope(("tumor", regions)))
    assert (outlines.names, outlines.skipped) == (["tumor: unsure"], 1)
    assert outlines.items[0].area.area == pytest.approx(np.pi * 10 * 5, rel=1e-3)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_files_saved_by_windows_editors(tmp_path, encoding):
    text = '<?xml version="1.0"?>\r\n' + imagescope(("Épithélium", region(SQUARE)))
    assert read(tmp_path, "a.XML", text, encoding).names == ["Épithélium"]


def test_where_qupath_keeps_a_class(tmp_path):
    features = [
        feature(classification={"names": ["Tumor", "Positive"]}),
        feature(name="Margin"),
        feature(),
        {"type": "Feature", "geometry": None},
    ]
    names = read(tmp_path, "a.geojson", json.dumps(features)).names
    assert names == ["Tumor: Positive", "Margin", "Unclassified"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.xml", "<ASAP_Annotations/>", "ASAP"),
        ("a.xml", "<Annotations><Annot", "damaged"),
        ("a.xml", imagescope(("a", region([(0, 0), ("1e300", 0), (5, 5)]))), "not a position"),
        ("a.geojson", '{"type": "Point", "coordinates": [1, 2]}', "no area"),
        ("a.geojson", "[" * 100_000, "damaged"),
        ("a.geojson", '{"hsiscope": {"version": 99}}', "newer release"),
        ("a.qpdata", "", "GeoJSON"),
    ],
    ids=range(7),
)
def test_what_cannot_be_read_is_explained(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, name, text)


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30)), min_size=3, max_size=12))
def test_any_scribble_is_a_valid_area_or_a_message(tmp_path, points):
    try:
        (outline,) = read(tmp_path, "a.xml", imagescope(("a", region(points)))).items
    except InputError:
        return
    assert outline.area.is_valid
    assert outline.area.area <= shapely.MultiPoint(points).convex_hull.area + 1e-9


def test_landmarks_as_a_spreadsheet_saves_them(tmp_path):
    path = tmp_path / "points.csv"
    path.write_text("Slide 7;;;\nCube X;Cube Y;Slide X;Slide Y\n1,5;2;300;400\n\n", "utf-8-sig")
    assert read_landmarks(path).tolist() == [[300, 400, 1.5, 2]]
    path.write_text("slide_x,slide_y,cube_x,cube_y\n1,5,2,300,400\n")
    with pytest.raises(InputError, match="Landmark 1"):
        read_landmarks(path)
