"""What is known of the cube on show, and a model's assessment of it."""

from hsiscope.core.cube import describe_shape
from hsiscope.core.wavelengths import describe_bands
from hsiscope.gui.active_model import ActiveModel
from hsiscope.gui.model_picker import ModelPicker
from hsiscope.gui.normal_picker import NormalPicker
from hsiscope.gui.open_dialog import OpenDialog
from hsiscope.gui.review.page import on_other_cube
from hsiscope.gui.session import Session
from hsiscope.gui.widgets import Card, Text, button, tool_button


class CubeCard(Card):
    def __init__(self, session: Session) -> None:
        self.edit_button = tool_button(
            "pencil-outline", "Give references, wavelengths or pixel size", lambda: self._edit()
        )
        super().__init__("Cube", None, self.edit_button)
        self._session, self.facts = session, Text()
        self.add(self.facts)
        session.shown_changed.connect(self._refresh)
        self._refresh()

    def _edit(self) -> None:
        if shown := self._session.shown:
            reopen = self._session.open_cube
            OpenDialog(self, shown.path, shown.options, lambda o: reopen(shown.path, o)).open()

    def _refresh(self) -> None:
        shown = self._session.shown
        self.edit_button.setEnabled(shown is not None and shown.scan is None)
        if shown is None:
            self.facts.say("Pick a scan from the study, or open a file.")
            return
        cube, quality = shown.opened.cube, shown.scan.quality if shown.scan else None
        wavelengths_nm, size_um = cube.info.wavelengths_nm, cube.info.pixel_size_um
        lines = [
            describe_shape(cube.shape).partition(",")[0].replace(" x ", " × ")
            + (f" of {size_um:g} µm" if size_um else " of unknown size"),
            describe_bands(wavelengths_nm) if wavelengths_nm else f"{cube.shape[0]} unknown bands",
            "Reflectance" if cube.info.kind == "reflectance" else "Values as stored, uncalibrated",
        ]
        if quality:
            lines.append(" ".join([f"Quality: {quality.verdict}.", *quality.problems]))
        self.facts.say("\n".join(lines))


class AssessCard(Card):
    def __init__(self, session: Session, model: ActiveModel) -> None:
        self.picker = ModelPicker(model)
        super().__init__("Model", None, self.picker.menu_button)
        self._session, self._model, self.problem = session, model, Text()
        self.assess_button = button(
            "Assess this cube", None, model.assess_shown, "Draw its overlay"
        )
        self.normal = NormalPicker(session, model, self._patient)
        self.add(self.picker, self.normal, self.problem, self.assess_button)
        on_other_cube(session, self.normal.refresh)
        for signal in (session.shown_changed, session.camera_busy_changed, model.changed):
            signal.connect(self._refresh)
        self._refresh()

    def _patient(self) -> str:
        shown = self._session.shown
        return shown.scan.subject.patient if shown and shown.scan else ""

    def _refresh(self) -> None:
        shown, model = self._session.shown, self._model
        is_ready = shown is not None and not (self._session.is_camera_busy or model.is_loading)
        cube = shown.opened.cube if shown and is_ready else None
        unfit = model.why_unfit(cube.info, cube.shape[0], cube.bad_bands) if cube else None
        self.problem.say(unfit or "", "caution")
        self.assess_button.setEnabled(is_ready and not unfit and not model.is_assessing)
