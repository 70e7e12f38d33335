"""Recording how the specimen lies, in clicks on the picture."""

import numpy as np
from PySide6.QtWidgets import QComboBox, QGridLayout

from hsiscope.core.errors import InputError
from hsiscope.gui.margins.dialogs import DetailsDialog, name_box
from hsiscope.gui.margins.state import MarginState
from hsiscope.gui.margins.tools import Tools
from hsiscope.gui.widgets import Card, Text, button, row, tipped, tool_button
from hsiscope.margins.orientation import (
    OPPOSITES,
    EdgeMark,
    Marker,
    Orientation,
    Point,
    bearings_deg,
)

_FACES = ("mucosal", "deep", "section 1", "section 2", *OPPOSITES)
_MARKERS = ("long suture", "short suture", "double suture", "tag 1", "tag 2", "tag 3")
_CRUMB_SHARE = 0.1


class OrientationCard(Card):
    def __init__(self, state: MarginState, tools: Tools) -> None:
        self.undo_button = tool_button("undo", "Undo the last mark or loop (Ctrl+Z)", state.undo)
        self.clear_button = tool_button("eraser", "Remove this scan's marks", self._clear)
        super().__init__("Orientation", 1, self.undo_button, self.clear_button)
        self._state, self._face_shown = state, ""
        self.undo_button.setShortcut("Ctrl+Z")
        self.details_button = button("Site, side and inks…", None, self._edit_details)
        self.face = name_box(["", *_FACES], "The face or cut section towards the camera")
        self.face.lineEdit().setPlaceholderText("The one towards the camera")  # type: ignore[union-attr]
        self.face.activated.connect(self._set_face)
        self.face.lineEdit().editingFinished.connect(self._set_face)  # type: ignore[union-attr]
        self.direction = tipped(QComboBox(), "An anatomical direction")
        self.direction.addItems(list(OPPOSITES))
        self.marker = name_box(_MARKERS, "The suture or tag. The first one placed is 12 o'clock")
        self.edge = name_box(["mucosal", *OPPOSITES], "What to call a stretch of edge")
        self.direction_button = tools.add(
            "Point", "Click the side that lies that way.", self._point
        )
        self.marker_button = tools.add("Place", "Click the suture or tag.", self._place)
        self.edge_button = tools.add(
            "Name", "Drag along the stretch of edge.", lambda path: self._mark_edge(path, True)
        )
        self.cut_button = tools.add(
            "Not surgical",
            "Drag along a bench cut, to leave it out.",
            lambda path: self._mark_edge(path, False),
        )
        grid = QGridLayout()
        grid.setSpacing(4)
        grid.setColumnStretch(1, 1)
        grid.addWidget(Text("Face", wrap=False), 0, 0)
        grid.addWidget(self.face, 0, 1, 1, 2)
        for index, (label, *widgets) in enumerate(
            [
                ("Direction", self.direction, self.direction_button),
                ("Marker", self.marker, self.marker_button),
                ("Edge", self.edge, self.edge_button),
            ],
            1,
        ):
            for column, widget in enumerate([Text(str(label), wrap=False), *widgets]):
                grid.addWidget(widget, index, column)
        self.unsaved = Text()
        self.add(grid, row(self.details_button, self.cut_button), self.unsaved)
        state.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        sheet, orientation = self._state.sheet, self._state.notes.orientation
        self.setEnabled(bool(sheet and sheet.images))
        if sheet is None or orientation.face != self._face_shown:  # else it may be being typed
            self._face_shown = orientation.face
            self.face.setCurrentText(orientation.face)
        self.undo_button.setEnabled(self._state.can_undo)
        self.clear_button.setEnabled(
            bool(orientation.axes or orientation.markers or orientation.edges)
        )
        for each in (self.edge_button, self.cut_button):
            each.setEnabled(bool(sheet and sheet.case.margins.perimeter))
        self.set_done(bool(orientation.axes or orientation.markers))
        is_loose = sheet is not None and sheet.case.source.scan is None
        self.unsaved.say("Import this cube into a study to keep its marks." * is_loose, "caution")

    def _change(self, **changes: object) -> None:
        self._state.edit(orientation=self._state.notes.orientation.model_copy(update=changes))

    def _set_face(self) -> None:
        self._change(face=self.face.currentText().strip())

    def _clear(self) -> None:
        self._state.edit(orientation=Orientation(face=self._state.notes.orientation.face))

    def _edit_details(self) -> None:
        state = self._state
        assert state.sheet
        prediction = state.sheet.case.source.prediction
        site = prediction.model_facts.get("site") if prediction else None
        dialog = DetailsDialog(self, state.notes.details, site, lambda new: state.edit(details=new))
        state.left.connect(dialog.reject)
        dialog.open()

    def _point(self, path: list[Point]) -> None:
        sheet = self._state.sheet
        assert sheet
        perimeter, image = sheet.case.margins.perimeter, sheet.images["bare"]
        centre: Point = (image.height() / 2, image.width() / 2)
        if perimeter:
            outline = perimeter.outline
            # Seen from a crumb that happens to lie near the click, it could be in any direction.
            is_large = outline.areas_mm2 >= _CRUMB_SHARE * outline.areas_mm2.max()
            among = np.flatnonzero(is_large[outline.piece])
            centre = outline.centre(outline.piece[among[outline.nearest(path[-1], among)]])
        bearing_deg = round(float(bearings_deg(centre, path[-1])), 1)
        orientation = self._state.notes.orientation
        self._state.edit(
            orientation=orientation.pointing(self.direction.currentText(), bearing_deg)
        )

    def _place(self, path: list[Point]) -> None:
        placed = Marker(name=self.marker.currentText().strip() or "marker", at=path[-1])
        markers = {each.name: each for each in (*self._state.notes.orientation.markers, placed)}
        self._change(markers=tuple(markers.values()))

    def _mark_edge(self, path: list[Point], is_surgical: bool) -> None:
        sheet = self._state.sheet
        assert sheet
        name = self.edge.currentText() if is_surgical else "bench cut"
        mark = EdgeMark.along(path, name, is_surgical)
        if sheet.case.outline is None or not sheet.case.outline.stretch(mark).size:
            raise InputError("That was not along the edge. Drag from one end of it to the other.")
        self._change(edges=(*self._state.notes.orientation.edges, mark))
