import pytest

from hsiscope.margins.figures import margins_to_json
from hsiscope.margins.orientation import EdgeMark, Marker, Orientation, SpecimenDetails
from hsiscope.margins.wording import distance_rows, explanation, headline, place_lines
from tests.margins.margin_shapes import NORMAL, TUMOR, UNASSESSED, Field


@pytest.mark.parametrize("turn_deg", [0, 75, 180, 301])
def test_the_place_turns_with_the_specimen(turn_deg):
    # The tumor lies 120 degrees clockwise from the suture.
    field = Field(25, turn_deg, 22).disc(NORMAL, 10).disc(TUMOR, 2.85, 4.33, -2.5)
    orientation = Orientation(markers=(Marker(name="long suture", at=field.at(0, 9)),))
    orientation = orientation.pointing("posterior", turn_deg - 80).pointing("medial", turn_deg + 10)
    margins = field.measure(orientation=orientation)
    assert headline(margins, SpecimenDetails()) == (
        "2.1 mm, anterior edge, 4 o'clock from the long suture"
    )
    assert "anterior edge (blue ink)" in headline(
        margins, SpecimenDetails(inks={"blue": "Anterior"})
    )


@pytest.mark.parametrize("is_reversed", [False, True])
@pytest.mark.parametrize("turn_deg", [0, 90, 200, 270])
def test_a_bench_cut_is_left_out_whichever_way_it_is_drawn(turn_deg, is_reversed):
    field = Field(50, turn_deg).box(NORMAL, -10, 6, -9, 7).disc(TUMOR, 3, 4)
    ends = [field.at(6, 7), field.at(6, -9)][:: -1 if is_reversed else 1]
    cut = EdgeMark(start=ends[0], via=field.at(6.5, 1), end=ends[1], is_surgical=False)
    named = EdgeMark(start=field.at(-9, 7), via=field.at(0, 7), end=field.at(5.5, 7), name="lip")
    field.box(1, 6, 15, -15, 15)
    assert field.measure().closest_mm == 0
    margins = field.measure(orientation=Orientation(edges=(cut, named)))
    assert margins.closest_mm == pytest.approx(4, abs=0.05)
    assert (margins.closest.edge, margins.status) == ("lip", "1-5 mm")
    assert " ".join(margins.caveats).endswith(
        "not surgical, and is left out. Tumor reaches that part."
    )


def test_a_mark_drawn_off_the_edge_hides_nothing():
    field = Field().disc(NORMAL, 10).disc(TUMOR, 3, 7)
    mark = EdgeMark(
        start=field.at(3, 3), via=field.at(5, 0), end=field.at(3, -3), is_surgical=False
    )
    margins = field.measure(orientation=Orientation(edges=(mark,)))
    assert margins.closest_mm == 0
    assert "ignored" in margins.caveats[0]


def test_an_indeterminate_result_is_a_range_with_its_cause():
    field = Field(25, 0, 22).disc(NORMAL, 10).disc(TUMOR, 2, 0, 1.95).disc(UNASSESSED, 1, -8.45)
    margins, details = field.measure(), SpecimenDetails()
    assert headline(margins, details) == (
        "Could be 0.5 mm: 9 o'clock in the picture. Predicted 6.0 mm: 12 o'clock in the picture"
    )
    assert place_lines(margins, details) == [
        "Could be 0.5 mm: 9 o'clock in the picture",
        "Predicted 6.0 mm: 12 o'clock in the picture",
    ]
    assert "predicted 6.0 mm (12 o'clock in the picture)" in explanation(margins, details)
    assert "0.5 mm (9 o'clock in the picture) if unassessed" in explanation(margins, details)


def test_greater_doubt_elsewhere_does_not_hide_that_at_the_predicted_place():
    field = Field(25, 0, 22).disc(NORMAL, 10).disc(UNASSESSED, 1, -8.75).disc(TUMOR, 2, 0, 6.45)
    assert "At 12" not in explanation(field.measure(), SpecimenDetails())
    margins = field.disc(UNASSESSED, 0.5, 0, 8.85).measure()
    assert explanation(margins, SpecimenDetails()).endswith("At 12 o'clock it could be 0.6 mm.")


@pytest.mark.parametrize(
    ("draw", "cause"),
    [
        (lambda field: field.disc(UNASSESSED, 1.5, -8), "unassessed"),
        (lambda field: field.disc(NORMAL, 1.5, -8, malignancy=0.4), "doubtful"),
        (lambda f: f.disc(UNASSESSED, 1.5, -8).disc(NORMAL, 1, 6, malignancy=0.4), "doubtful"),
        (lambda field: field.box(NORMAL, -9, 9, 0, 20).disc(TUMOR, 1, 0, 11), "frame"),
        (lambda field: field, None),
    ],
)
def test_another_scan_is_advised_only_where_it_could_settle_the_result(draw, cause):
    margins = draw(Field().disc(NORMAL, 10).disc(TUMOR, 2)).measure(predicted=True)
    assert margins_to_json(margins, with_names=False)["indeterminate_because"] == cause
    assert ("scan again" in explanation(margins, SpecimenDetails())) == (cause == "unassessed")


def test_a_speck_never_reads_as_no_area():
    field = Field(25, 0, 22).disc(NORMAL, 10).disc(TUMOR, 0.1, 3).disc(UNASSESSED, 0.1, -3)
    rows = dict(distance_rows(field.measure()))
    assert rows["Tumor"].startswith("under 0.1 mm², ")
    assert rows["Unassessed"].endswith(" under 0.1 mm²")


def test_directions_that_only_a_mirror_could_show_are_noticed():
    # Looking down on a patient's head with the nose at the top, the right ear is on the right.
    from_above = Orientation(face="Superior").pointing("anterior", 0)
    assert not from_above.pointing("right", 90).looks_mirrored("")
    assert from_above.pointing("left", 90).looks_mirrored("")
    assert not from_above.pointing("lateral", 90).looks_mirrored("right")
    assert from_above.pointing("lateral", 90).looks_mirrored("left")
    assert not from_above.pointing("lateral", 90).looks_mirrored("")


def test_a_direction_displaces_one_that_it_contradicts():
    orientation = Orientation().pointing("anterior", 0).pointing("medial", 90)
    assert orientation.pointing("posterior", 10).axes == {"medial": 90, "posterior": 10}
    assert orientation.pointing("superior", 265).axes == {"anterior": 0, "superior": 265}
