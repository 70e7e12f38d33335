import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage

from hsiscope.core.errors import InputError
from hsiscope.core.labels import LabelImage, parse_classes
from hsiscope.margins.drawing import draw_margins
from hsiscope.margins.figures import margins_to_json
from hsiscope.margins.measuring import measure_margins
from hsiscope.margins.outline import trace_outline
from hsiscope.margins.scheme import SCHEMES, Scheme, read_scheme, resolve_scheme, write_scheme
from hsiscope.margins.tissue_map import TissueMap
from tests.margins.margin_shapes import BACKGROUND, NORMAL, TUMOR, UNASSESSED, Field

SHAPES = {
    "concentric discs": (lambda f: f.disc(NORMAL, 10).disc(TUMOR, 3), 7.0),
    "off-centre disc": (lambda f: f.disc(NORMAL, 10).disc(TUMOR, 3, 4.5), 2.5),
    "oblong": (lambda f: f.box(NORMAL, -10, 10, -6, 6).disc(TUMOR, 2, 1, 0.7), 3.3),
    "concave edge": (lambda f: f.disc(NORMAL, 10).disc(TUMOR, 2).disc(BACKGROUND, 5, 9), 2.0),
    "hole": (lambda f: f.disc(NORMAL, 10).disc(TUMOR, 3).disc(BACKGROUND, 1.5, 4), 7.0),
    "glare": (lambda f: f.disc(NORMAL, 10).disc(TUMOR, 3).disc(UNASSESSED, 1.5, 4), 7.0),
    "satellite": (lambda f: f.disc(NORMAL, 10).disc(TUMOR, 3).disc(TUMOR, 0.4, 0, 9), 0.6),
    "gauze": (lambda f: f.box(UNASSESSED, 5, 14, -5, 5).disc(NORMAL, 8).disc(TUMOR, 2, 4), 2.0),
    "two pieces": (
        lambda f: f.disc(NORMAL, 7, -4).disc(TUMOR, 1, -1).disc(NORMAL, 3, 6.5).disc(TUMOR, 1, 6.5),
        2.0,
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    ("pixel_um", "turn_deg"), [(25, 17), (50, 0), (63.7, 45), (100, 133), (100, 90), (210, 291)]
)
def test_known_distances_are_right_to_one_pixel(shape, pixel_um, turn_deg):
    draw, expected_mm = SHAPES[shape]
    field = draw(Field(pixel_um, turn_deg))
    assert field.measure().closest_mm == pytest.approx(expected_mm, abs=field.pixel_mm)


@given(st.floats(0, 360), st.floats(60, 250), st.floats(0, 6.5))
def test_any_turn_and_pixel_size(turn_deg, pixel_um, offset_mm):
    field = Field(pixel_um, turn_deg, 22).disc(NORMAL, 10).disc(TUMOR, 3, offset_mm)
    margins = field.measure()
    assert margins.closest_mm == pytest.approx(7 - offset_mm, abs=field.pixel_mm)
    assert margins.lower_mm == margins.closest_mm
    assert margins.tumor_area_mm2 == pytest.approx(math.pi * 9, rel=0.03)
    assert margins.tumor_extent_mm == pytest.approx((6, 6), abs=1.5 * field.pixel_mm)


@given(
    arrays(np.uint8, st.tuples(st.integers(1, 12), st.integers(1, 12)), elements=st.integers(0, 3))
)
def test_any_image_has_a_result_that_a_distance_transform_bears_out(codes):
    tissue_map = TissueMap.of_labels(LabelImage(codes, Field(3000).labels.classes))
    margins = measure_margins(tissue_map, trace_outline(tissue_map, 1.0))
    draw_margins(margins, tissue_map)
    assert margins_to_json(margins, with_names=True)["status"] == margins.status
    inside = ndimage.binary_fill_holes(codes > 1, np.ones((3, 3)))
    if (codes == TUMOR).any() and not inside.all():
        expected = ndimage.distance_transform_edt(inside)[codes == TUMOR].min()
        assert margins.closest_mm == pytest.approx(expected - 0.5, abs=0.5)
        assert margins.lower_mm <= margins.closest_mm
    else:
        assert margins.closest_mm is None
    for piece in margins.pieces:
        assert piece.area_mm2 == np.sum(margins.perimeter.outline.pieces == piece.number)


@pytest.mark.parametrize("turn_deg", [0, 30, 200])
def test_tumor_at_the_edge_is_at_zero(turn_deg):
    margins = Field(50, turn_deg).disc(NORMAL, 10).disc(TUMOR, 3, 8).measure()
    assert (margins.closest_mm, margins.status, margins.closest.hour) == (
        0,
        "under 1 mm",
        (2 + round(turn_deg / 30)) % 12 + 1,
    )


def test_the_distance_is_given_all_round_the_perimeter():
    field = Field().disc(NORMAL, 10).disc(TUMOR, 2, 5)
    (piece,) = margins_to_json(field.measure(), with_names=False)["pieces"]
    samples = piece["perimeter"]
    expected = np.linalg.norm(np.subtract(samples["edge_px"], field.at(5, 0)), axis=1) * 0.05 - 2
    np.testing.assert_allclose(samples["distance_mm"], expected, atol=0.05)
    assert samples["along_mm"][-1] == pytest.approx(20 * math.pi, rel=0.015)
    assert set(np.diff(samples["hour"]) % 12) == {0, 1}, "it runs clockwise"


def test_the_frame_is_no_edge_but_bounds_the_lower_figure():
    field = Field().disc(NORMAL, 10, 11).disc(TUMOR, 2, 11).disc(UNASSESSED, 0.3, 14.9)
    margins = field.measure()
    assert margins.closest_mm == pytest.approx(8, abs=0.05)
    assert margins.lower_mm == pytest.approx(2, abs=0.05)
    assert margins.status == "indeterminate"
    assert "leaves the frame" in margins.caveats[0]


def test_tissue_that_fills_the_frame_has_no_distance():
    margins = Field().disc(NORMAL, 50).disc(TUMOR, 2).measure()
    assert (margins.closest_mm, margins.status) == (None, "indeterminate")
    assert margins.lower_mm == pytest.approx(13, abs=0.05)


def test_pieces_are_measured_apart():
    field = Field().disc(NORMAL, 7, -7).disc(TUMOR, 1, -7).disc(NORMAL, 3, 4).disc(TUMOR, 1, 4)
    margins = field.disc(NORMAL, 2, 10).measure()
    assert [each.closest_mm for each in margins.pieces] == pytest.approx([2, 6, None], abs=0.05)


@pytest.mark.parametrize("predicted", [False, True])
def test_specks_in_normal_tissue_leave_the_result_determinate(predicted):
    field = Field().disc(NORMAL, 10).disc(TUMOR, 3)
    for turn in range(12):
        field.disc(UNASSESSED, 0.2, 9.4 * math.cos(turn), 9.4 * math.sin(turn))
    assert field.measure(predicted=predicted).status == "over 5 mm"


@pytest.mark.parametrize("predicted", [False, True])
@pytest.mark.parametrize(
    ("patch", "lower_mm"), [((1, 7), 2.0), ((0.3, 3.2), 6.5), ((2, 11), 0.0)], ids=str
)
def test_a_wide_patch_or_a_speck_on_the_tumor_could_be_tumor(predicted, patch, lower_mm):
    field = Field().disc(UNASSESSED, 2, 11) if patch[1] > 10 else Field()
    field.disc(NORMAL, 10).disc(TUMOR, 3)
    if patch[1] < 10:
        field.disc(UNASSESSED, *patch)
    margins = field.measure(predicted=predicted)
    assert margins.closest_mm == pytest.approx(7, abs=0.05)
    assert margins.lower_mm == pytest.approx(lower_mm, abs=0.05)
    assert margins.status == ("over 5 mm" if lower_mm > 5 else "indeterminate")


def test_a_small_spot_is_left_out_only_in_confidently_normal_tissue_far_from_tumor():
    def field(at_mm=9):
        return Field().disc(NORMAL, 10).disc(TUMOR, 3).disc(UNASSESSED, 0.7, at_mm)

    alone = field().measure(predicted=True)
    assert alone.status == "over 5 mm"
    assert "spots in normal tissue" in alone.caveats[0]
    assert field().measure().lower_mm == pytest.approx(0.3, abs=0.05), "no model vouches for it"
    assert field(5).measure(predicted=True).lower_mm == pytest.approx(4.3, abs=0.05)
    unsure = field().disc(NORMAL, 0.3, 8.1, malignancy=0.2).measure(predicted=True)
    assert unsure.lower_mm == pytest.approx(0.3, abs=0.05)


@pytest.mark.parametrize(("at_mm", "lower_mm"), [(5, 4.7), (8, 7)])
def test_a_very_faint_island_could_be_a_satellite_only_near_tumor(at_mm, lower_mm):
    field = Field().disc(NORMAL, 10).disc(TUMOR, 3).disc(NORMAL, 0.3, at_mm, malignancy=0.2)
    assert field.measure(predicted=True).lower_mm == pytest.approx(lower_mm, abs=0.05)


def test_a_very_faint_island_is_enough_to_withhold_no_tumor_detected():
    field = Field().disc(NORMAL, 10).disc(NORMAL, 2, malignancy=0.15)
    margins = field.measure(predicted=True)
    assert (margins.status, margins.closest_mm) == ("indeterminate", None)
    assert margins.lower_mm == pytest.approx(8, abs=0.05)


def test_the_lower_figure_allows_for_an_outline_that_is_not_certain():
    margins = Field().disc(NORMAL, 10, malignancy=0.01).disc(TUMOR, 3).measure(predicted=True)
    assert (margins.closest_mm, margins.lower_mm) == pytest.approx((7, 6.55), abs=0.08)


def test_a_small_confident_island_counts_and_a_faint_one_is_doubtful():
    field = Field().disc(NORMAL, 10).disc(TUMOR, 3).disc(TUMOR, 0.15, 9.35, malignancy=0.97)
    assert field.measure(predicted=True).status == "under 1 mm"
    faint = field.disc(TUMOR, 0.15, 9.35, malignancy=0.52).measure(predicted=True)
    assert faint.status == "indeterminate"
    assert (faint.closest_mm, faint.lower_mm) == pytest.approx((7, 0.5), abs=0.05)


def test_a_lower_threshold_takes_in_fainter_tissue():
    field = Field().disc(NORMAL, 10).disc(NORMAL, 6, malignancy=0.45).disc(TUMOR, 3)
    own, lowered = (field.measure(predicted=True, threshold=each) for each in (None, 0.4))
    assert (own.closest_mm, own.lower_mm, lowered.closest_mm) == pytest.approx((7, 4, 4), abs=0.05)


@pytest.mark.parametrize(
    ("draw", "status"),
    [
        (lambda f: f, "no tissue"),
        (lambda f: f.disc(NORMAL, 10), "no tumor detected"),
        (lambda f: f.disc(UNASSESSED, 10), "not assessed"),
        (lambda f: f.disc(NORMAL, 10).disc(UNASSESSED, 9), "not assessed"),
        (lambda f: f.disc(NORMAL, 10).disc(UNASSESSED, 2), "indeterminate"),
    ],
)
def test_the_absence_of_tumor_is_never_a_distance(draw, status):
    margins = draw(Field(100)).measure()
    assert (margins.status, margins.closest_mm) == (status, None)


@pytest.mark.parametrize(
    ("classes", "closest_mm", "lower_mm"),
    [
        ("1=background,2=stroma,3=tumor,4=gauze", 5, 0),
        ("1=background,2=normal,3=tumor,4=dysplasia", 7, 0),
        ("1=background,2=normal,3=tumor,4=fat", 7, 7),
    ],
)
def test_a_class_counts_by_what_it_is(classes, closest_mm, lower_mm):
    field = Field().disc(4, 10).disc(NORMAL, 8).disc(TUMOR, 3)
    tissue_map = TissueMap.of_labels(LabelImage(field.codes, parse_classes(classes)))
    margins = measure_margins(tissue_map, trace_outline(tissue_map, 0.05))
    assert (margins.closest_mm, margins.lower_mm) == pytest.approx((closest_mm, lower_mm), abs=0.05)


def test_with_no_background_class_only_the_blank_outside_is_background():
    field = Field().disc(UNASSESSED, 50).disc(NORMAL, 10).disc(TUMOR, 3).disc(UNASSESSED, 1, 7)
    tissue_map = TissueMap.of_labels(LabelImage(field.codes, parse_classes("2=normal,3=tumor")))
    margins = measure_margins(tissue_map, trace_outline(tissue_map, 0.05))
    assert (margins.closest_mm, margins.lower_mm) == pytest.approx((7, 2), abs=0.05)


def test_a_distance_is_sorted_as_it_is_shown():
    standard, at_the_edge, _ = SCHEMES
    assert [standard.category(mm) for mm in (0, 0.99, 1, 5, 5.09, 5.1)] == [0, 0, 1, 1, 1, 2]
    assert [at_the_edge.category(mm) for mm in (0, 0.1, 4.99, 5)] == [0, 1, 1, 2]
    assert resolve_scheme("2.2").categories == ("under 2.2 mm", "2.2 mm or more")


def test_a_scheme_is_given_by_name_limits_or_file(tmp_path):
    own = Scheme(name="Ward 4", limits_mm=(2, 4))
    write_scheme(own, path := tmp_path / "ward.toml")
    assert resolve_scheme(str(path)) == read_scheme(path) == own
    assert resolve_scheme("narrow").limits_mm == resolve_scheme("1:2").limits_mm == (1, 2)


@pytest.mark.parametrize("text", ["5:1", "1:1", "0", "nan", "1,5", "1:2:3", "0.25", "", "x.toml"])
def test_a_bad_scheme_is_refused(text):
    with pytest.raises(InputError):
        resolve_scheme(text)
