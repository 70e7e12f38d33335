"""The scheme, the threshold, and the rest of the figures."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSlider

from hsiscope.gui.margins.dialogs import SchemeDialog
from hsiscope.gui.margins.state import MarginState
from hsiscope.gui.widgets import Card, Text, choice, row, tipped, tool_button
from hsiscope.margins.scheme import SCHEMES, Scheme
from hsiscope.margins.wording import distance_rows


class MeasureCard(Card):
    def __init__(self, state: MarginState) -> None:
        super().__init__("Measurement", 2)
        self._state = state
        self._schemes: list[Scheme] = []
        self.scheme = choice("The limits between categories, for the whole study")
        self.scheme.activated.connect(lambda index: state.edit(scheme=self._schemes[index]))
        self.scheme_button = tool_button("pencil-outline", "Edit the scheme", self._edit_scheme)
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setRange(1, 99)
        tipped(self.slider, "The probability from which tissue counts as tumor")
        self.slider.valueChanged.connect(lambda percent: state.set_threshold(percent / 100))
        self.threshold_text, self.figures = Text(wrap=False), Text()
        #: Goes below every button, which would otherwise move whenever the figures change.
        self.figures_card = Card("Figures")
        self.figures_card.add(self.figures)
        self.reset_button = tool_button(
            "restore", "Back to the model's own threshold", lambda: state.set_threshold(None)
        )
        self.add(
            row(self.scheme, self.scheme_button, stretch=self.scheme),
            row(self.threshold_text, self.slider, self.reset_button, stretch=self.slider),
        )
        state.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        state = self._state
        case = state.sheet.case if state.sheet else None
        self.setEnabled(case is not None)
        schemes = list(dict.fromkeys([*SCHEMES, state.notes.scheme]))
        if schemes != self._schemes:
            self._schemes = schemes
            self.scheme.clear()
            self.scheme.addItems([each.describe() for each in schemes])
        self.scheme.setCurrentIndex(schemes.index(state.notes.scheme))
        own = case.tissue_map.threshold if case and case.tissue_map and case.outline else None
        threshold = state.threshold or own
        self.slider.setEnabled(own is not None and not state.notes.correction)
        self.slider.blockSignals(True)
        self.slider.setValue(round(100 * (threshold or 0.5)))
        self.slider.blockSignals(False)
        text = f"Threshold {threshold:.2f}" if threshold else "Threshold"
        self.threshold_text.say(text, "plain" if state.threshold is None else "caution")
        self.reset_button.setEnabled(state.threshold is not None)
        rows = distance_rows(case.margins) if case else []
        shown = [f"{label}: {text}" for label, text in rows if label not in ("Closest", "Scheme")]
        self.figures.say("\n".join(shown))
        self.figures_card.setHidden(not shown)
        self.set_done(bool(case and case.margins.perimeter))

    def _edit_scheme(self) -> None:
        state = self._state
        dialog = SchemeDialog(self, state.notes.scheme, lambda new: state.edit(scheme=new))
        state.left.connect(dialog.reject)
        dialog.open()
