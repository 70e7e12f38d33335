"""The line above the picture: whose tissue it is, and everything that qualifies it."""

from PySide6.QtWidgets import QWidget

from hsiscope.gui.widgets import Text, Tone, eliding_text, row
from hsiscope.workflows.files.viewing import Shown

_MOST_BADGES = 5


class Header(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.title = eliding_text("title")
        self._badges = [Text(name="badge", wrap=False) for _ in range(_MOST_BADGES)]
        self.line = row(self.title, *self._badges, stretch=self.title)
        self.setLayout(self.line)
        self.set("", [])

    @property
    def badges(self) -> list[str]:
        return [badge.text() for badge in self._badges if badge.text()]

    def set(self, title: str, badges: list[tuple[str, Tone]]) -> None:
        self.title.setText(title)
        blanks: list[tuple[str, Tone]] = [("", "plain")] * _MOST_BADGES
        for label, (text, tone) in zip(self._badges, badges + blanks, strict=False):
            label.say(text, tone)

    def describe(self, shown: Shown, in_colour: bool) -> None:
        info, scan = shown.opened.cube.info, shown.scan
        verdict = scan.quality.verdict if scan and scan.quality else "good"
        badges: list[tuple[bool, str, Tone]] = [
            (info.simulated, "SIMULATED", "caution"),
            (not info.complete, "INCOMPLETE", "danger"),
            (
                verdict != "good",
                f"{verdict.upper()} SCAN",
                "danger" if verdict == "bad" else "caution",
            ),
            (info.kind != "reflectance", "Uncalibrated", "muted"),
            (in_colour and not shown.is_true_colour, "False colour", "muted"),
        ]
        title = scan.subject.describe() if scan else shown.path.name
        self.set(title, [(text, tone) for applies, text, tone in badges if applies])
