import numpy as np
import shapely
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from hsiscope.formats.outlines import Outline, Outlines, area_of
from hsiscope.histology.masks import brush_mark, polygon_mask
from hsiscope.histology.outlining import paint_outlines, trace

SHAPE = (23, 31)
POINTS = st.tuples(st.floats(-10, 40), st.floats(-10, 40))
CENTRES = shapely.points(*(np.mgrid[: SHAPE[0], : SHAPE[1]] + 0.5)[::-1])


@given(st.lists(POINTS, min_size=3, max_size=9))
def test_a_polygon_covers_the_pixels_whose_centres_geos_finds_inside(points):
    hull = shapely.MultiPoint(np.round(points, 3)).convex_hull
    if hull.area:
        clear = shapely.distance(hull.exterior, CENTRES) > 1e-6
        found = polygon_mask(shapely.get_coordinates(hull), SHAPE)
        np.testing.assert_array_equal(found[clear], shapely.contains(hull, CENTRES)[clear])


@given(POINTS, POINTS, st.integers(2, 15))
def test_a_brush_covers_what_lies_within_its_radius_of_the_path(start, end, diameter_px):
    found = np.zeros(SHAPE, bool)
    window, found[window] = brush_mark(start, end, diameter_px, SHAPE)
    distance = shapely.distance(shapely.LineString(np.floor([start, end]) + 0.5), CENTRES)
    clear = np.abs(distance - diameter_px / 2) > 1e-3
    np.testing.assert_array_equal(found[clear], (distance < diameter_px / 2)[clear])


@given(arrays(np.uint8, (9, 12), elements=st.integers(0, 2)))
def test_tracing_and_painting_again_changes_no_pixel(codes):
    outlines = Outlines(tuple(Outline(str(code), trace(codes == code)) for code in (1, 2)))
    assert [each.area.area for each in outlines.items] == [np.sum(codes == c) for c in (1, 2)]
    canvas = np.zeros_like(codes)
    paint_outlines(canvas, outlines, {"1": 1, "2": 2})
    np.testing.assert_array_equal(canvas, codes)


def test_a_tumor_drawn_inside_normal_tissue_stays_on_top_in_any_order():
    inner = Outline("tumor", area_of(shapely.box(2, 2, 4, 4)))
    outer = Outline("normal", area_of(shapely.box(0, 0, 8, 8)))
    for items in ((inner, outer), (outer, inner)):
        canvas = np.zeros((8, 8), np.uint8)
        paint_outlines(canvas, Outlines(items), {"normal": 2, "tumor": 3})
        assert np.bincount(canvas.ravel()).tolist() == [0, 0, 60, 4]
