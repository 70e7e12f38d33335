"""Captions and the key, on the surgeon's screen and on the report."""

import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor

from hsiscope.core.progress import silent
from hsiscope.gui import theme
from hsiscope.gui.margins import annotations
from hsiscope.gui.margins.painting import caption, caption_size
from hsiscope.gui.margins.panel import MarginPanel
from hsiscope.gui.margins.sheet import prepare_sheet
from hsiscope.margins.captions import CaptionRoom
from hsiscope.margins.drawing import BETWEEN, DOUBT_STYLE, NEAREST
from hsiscope.margins.orientation import Marker, Orientation
from hsiscope.margins.page_layout import _Sheet
from hsiscope.workflows.margins.cases import measure
from hsiscope.workflows.margins.notes import MarginNotes
from hsiscope.workflows.margins.report_contents import report_contents
from hsiscope.workflows.margins.sources import source_of_prediction
from tests.margins.margin_shapes import NORMAL, TUMOR, UNASSESSED, Field


def sheet_of(field, **orientation):
    source = source_of_prediction(field.prediction(), Path("piece.tif"), 100)
    case = measure(source, MarginNotes(orientation=Orientation(**orientation)))
    return prepare_sheet(case, np.full((field.size, field.size, 3), 90, np.uint8))


def close_at(x, y):
    """A slab that all but fills the picture, with a suture where tumor nears its edge."""
    field = Field(100, side_mm=30).box(NORMAL, -14, 14, -9, 9).disc(TUMOR, 2, x, y)
    markers = (Marker(name="long suture", at=field.at(x * 1.1, y * 1.1)),)
    return sheet_of(field, markers=markers, axes={"anterior": 0, "superior": 90})


def nearest_edge(sheet):
    perimeter = sheet.case.margins.perimeter
    points = perimeter.outline.points[perimeter.distances_mm < 0.95]
    assert len(points) > 10
    return points


@pytest.fixture
def show(qtbot, themed, monkeypatch):
    """Gives the panel on a sheet, its picture, and the plate of each caption drawn."""

    def shown(sheet, is_large):
        plates = {}

        def noted(painter, text, corner, *colour):
            plates[text] = QRectF(*corner, *caption_size(painter, text))
            caption(painter, text, corner, *colour)

        monkeypatch.setattr(annotations, "caption", noted)
        qtbot.addWidget(panel := MarginPanel(is_large=is_large))
        panel.resize(*(1366, 768) if is_large else (700, 640))
        panel.show()
        panel.show_sheet(sheet)
        return panel, panel.canvas.grab().toImage(), plates

    return shown


@pytest.mark.parametrize("at", [(0, 6.5), (11.5, 6.5), (11.5, 0), (0, -6.5), (-11.5, -6.5)])
def test_no_caption_on_screen_is_clipped_or_covers_the_closest_edge(show, at):
    sheet = close_at(*at)
    closest = sheet.case.margins.closest
    for is_large in (False, True):
        panel, image, plates = show(sheet, is_large)
        canvas = panel.canvas
        assert {"0.5 mm", "long suture", "anterior", "SIMULATED"} <= plates.keys()
        edge = [QPointF(*each) for each in canvas.on_screen(nearest_edge(sheet))]
        caliper = [QPointF(*each) for each in canvas.on_screen([closest.inner_at, closest.edge_at])]
        for text, plate in plates.items():
            assert QRectF(canvas.rect()).contains(plate), text
            assert not any(map(plate.contains, edge + caliper)), text
            assert not any(plate.intersects(each) for each in plates.values() if each is not plate)
        assert {image.pixelColor(each.toPoint()).name() for each in edge} == {NEAREST}


@pytest.mark.parametrize("at", [(0, 6.5), (11.5, 6.5)])
def test_no_caption_on_the_report_is_clipped_or_covers_the_closest_edge(at):
    sheet = close_at(*at)
    figure = _Sheet(report_contents(sheet.case, sheet.picture, silent)[0]).figure
    figure.draw_without_rendering()
    axes = figure.axes[0]
    nearest = max(axes.collections, key=lambda each: each.get_zorder())
    edge = axes.transData.transform(np.concatenate(nearest.get_segments()))
    assert {"0.5 mm", "long suture", "anterior"} <= {each.get_text() for each in axes.texts}
    for text in axes.texts:
        plate = text.get_bbox_patch().get_window_extent()
        assert all(axes.bbox.contains(*corner) for corner in plate.corners()), text
        assert not plate.count_contains(edge), text


def test_a_caliper_never_hides_a_short_stretch_of_the_middle_category(show):
    sheet = sheet_of(Field(100, side_mm=22).disc(NORMAL, 10).disc(TUMOR, 1, 4))
    panel, image, _ = show(sheet, False)
    at = QPointF(*panel.canvas.on_screen(sheet.case.margins.closest.edge_at)).toPoint()
    assert image.pixelColor(at).name() == BETWEEN


def test_an_indeterminate_result_rings_the_doubt_and_gives_both_figures(show):
    field = Field(100, side_mm=22).disc(NORMAL, 10).disc(TUMOR, 2, 2).disc(UNASSESSED, 1.5, -8)
    sheet = sheet_of(field)
    panel, image, plates = show(sheet, True)
    figures = [plate for text, plate in plates.items() if re.fullmatch(r"\d\.\d mm\??", text)]
    assert [each.height() > 30 for each in figures] == [True, True]
    x, y = panel.canvas.on_screen(sheet.case.margins.lower.edge_at).astype(int)
    ring = [dy for dy in range(-40, 41) if image.pixelColor(x, y + dy) == QColor(theme.CAUTION)]
    assert max(ring) - min(ring) > 48
    least_mm = min(
        run[:, 1].min() for style, run in sheet.drawing.strip.runs if style == DOUBT_STYLE
    )
    assert least_mm == pytest.approx(0.5, abs=0.1)


def test_the_key_lists_only_what_is_in_the_picture():
    small = Field(100, side_mm=22).disc(NORMAL, 2).disc(TUMOR, 0.5).disc(NORMAL, 0.12, 2.5)
    drawing = sheet_of(small).drawing
    assert [each.label for each in drawing.legend] == ["tumor", "1-5 mm"]
    assert not drawing.has_hatching
    drawing = sheet_of(small.disc(NORMAL, 2, -7).disc(UNASSESSED, 0.2, -7)).drawing
    assert {"edge", "5 mm from tumor"} <= {each.label for each in drawing.legend}
    assert drawing.has_hatching


PLACES = st.tuples(st.floats(-2000, 3000), st.floats(-2000, 3000))


@given(st.tuples(PLACES, PLACES), PLACES, st.tuples(st.floats(10, 200), st.floats(10, 50)))
def test_a_caption_stays_inside_and_off_a_protected_line_at_any_zoom(ends, near, size):
    room = CaptionRoom((900, 500))
    room.protect_line(np.array(ends), 5)
    corner = room.place(size, near)
    assert (corner >= 0).all()
    assert (corner + size <= (900, 500)).all()
    line = np.linspace(*ends, 5000)
    assert not ((line > corner) & (line < corner + size)).all(axis=1).any()
