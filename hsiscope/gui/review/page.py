"""What the Review workspace's pages are made of."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QColor, QIcon, QPixmap, QShortcut
from PySide6.QtWidgets import QListWidget, QToolButton, QWidget

from hsiscope.core.labels import Colour
from hsiscope.gui import theme
from hsiscope.gui.dialogs import choose_file
from hsiscope.gui.session import Session
from hsiscope.gui.widgets import column, tipped
from hsiscope.gui.workspace import Shared
from hsiscope.workflows.files.viewing import Shown

FIGURE_FILTERS = {"PNG picture": "*.png", "SVG drawing": "*.svg"}


class Page(QWidget):
    """One tab of the workspace. Only the active page may draw on the viewer."""

    title: str

    def __init__(self, shared: Shared) -> None:
        super().__init__()
        self.session, self.viewer = shared.session, shared.viewer
        self.is_active = False
        self.cards = column()
        self.setLayout(self.cards)

    def set_active(self, is_active: bool) -> None:
        self.is_active = is_active

    def cancel(self) -> None:
        """Escape was pressed."""


def whole_cube(session: Session) -> Shown | None:
    """What is on show, unless its bands are still arriving."""
    shown = session.shown
    return shown if shown and shown.bands_committed is None else None


def on_other_cube(session: Session, changed: Callable[[], None]) -> None:
    """Call back when `whole_cube` becomes another cube, and not when only its overlay changes."""
    last: object = None

    def check() -> None:
        nonlocal last
        shown = whole_cube(session)
        if (opened := shown and shown.opened) is not last:
            last = opened
            changed()

    session.shown_changed.connect(check)


def pick_file(
    parent: QWidget,
    session: Session,
    title: str,
    filters: dict[str, str],
    chosen: Callable[[Path], object],
    *,
    saving: bool = False,
) -> None:
    """Start in the folder used last, and remember the one chosen."""

    def remember(path: Path) -> None:
        session.preferences.note_folder_of(path)
        chosen(path)

    start = session.preferences.last_folder()
    choose_file(parent, title, filters, remember, start, saving=saving)


def save_file(
    parent: QWidget,
    session: Session,
    what: str,
    filters: dict[str, str],
    write: Callable[[Path], None],
) -> None:
    """The dialog confirms replacing a file, so `write` may."""

    def save(path: Path) -> None:
        session.run_task(
            f"Saving {what}", lambda _: write(path), lambda _: session.noted.emit(f"Saved {path}")
        )

    pick_file(parent, session, f"Save {what}", filters, save, saving=True)


def toggle(icon_name: str, tip: str, key: str, text: str = "") -> QToolButton:
    made = tipped(QToolButton(), f"{tip} ({key})")
    made.setIcon(theme.icon(icon_name))
    made.setIconSize(QSize(18, 18))
    made.setCheckable(True)
    if text:
        made.setText(text)
        made.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    # A button's own shortcut lags behind an animation, and the first stroke would be missed.
    QShortcut(key, made, made.click)
    return made


def short_list(name: str, rows: int) -> QListWidget:
    made = QListWidget()
    made.setAccessibleName(name)
    made.setUniformItemSizes(True)
    made.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    made.setStyleSheet(f"QListView {{ background: {theme.WINDOW}; border-radius: 5px; }}")
    made.setFixedHeight(rows * (made.fontMetrics().height() + 2) + 4)
    return made


def swatch(colour: Colour) -> QIcon:
    pixmap = QPixmap(12, 12)
    pixmap.fill(QColor(*colour))
    made = QIcon(pixmap)
    made.addPixmap(pixmap, QIcon.Mode.Selected)
    return made
