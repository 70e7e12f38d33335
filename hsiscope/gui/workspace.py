"""What a workspace is: a column of steps on the right, and perhaps a centre of its own."""

from dataclasses import dataclass
from typing import ClassVar

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMenuBar, QScrollArea, QWidget

from hsiscope.gui.active_model import ActiveModel
from hsiscope.gui.session import Session
from hsiscope.gui.viewer.viewer import Viewer
from hsiscope.gui.widgets import column


@dataclass(frozen=True)
class Shared:
    """What every workspace is given."""

    session: Session
    model: ActiveModel
    viewer: Viewer


class Workspace(QScrollArea):
    """Subclasses add `Card`s to `steps`, in the order that they are done."""

    title: ClassVar[str]
    icon_name: ClassVar[str]

    def __init__(self, shared: Shared) -> None:
        super().__init__(widgetResizable=True)
        self.session, self.model, self.viewer = shared.session, shared.model, shared.viewer
        #: Shown in the middle of the window in place of the viewer, if set.
        self.centre: QWidget | None = None
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.steps = column()
        self.setWidget(page := QWidget())
        page.setLayout(column(self.steps, None))

    def add_menus(self, bar: QMenuBar) -> None:
        """Add any menus of its own."""

    def start(self) -> None:
        """Begin slow set-up. Called once, after the window has first been drawn."""

    def set_active(self, is_active: bool) -> None:
        """Called when the user turns to this workspace, and away from it."""

    def cancel(self) -> None:
        """Escape was pressed while this workspace was the active one."""

    def unfinished_work(self) -> str | None:
        """What closing the window now would interrupt, such as "A scan"."""
        return None

    def shut_down(self) -> None:
        """End its processes. Called once, as the window closes."""
