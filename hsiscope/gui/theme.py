"""Colours, icons and the style sheet."""

import qtawesome
from PySide6.QtCore import QTimer
from PySide6.QtGui import QColor, QIcon, QPalette
from PySide6.QtWidgets import QAbstractSpinBox, QApplication, QWidget

CANVAS = "#0d0f12"
WINDOW = "#16191e"
PANEL = "#1e2229"
RAISED = "#2b313b"
LINE = "#363d49"
TEXT = "#e6e9ee"
MUTED = "#9aa4b2"
DISABLED = "#5f6875"
ACCENT = "#4c9aff"
GOOD = "#56c7b8"
CAUTION = "#f5b945"
DANGER = "#ff8a7a"

#: Okabe and Ito's colours, which stay apart under every common colour blindness.
SERIES = ("#56b4e9", "#e69f00", "#009e73", "#cc79a7", "#f0e442", "#d55e00", "#0072b2")

_STYLE = f"""
QToolTip {{ background: {RAISED}; color: {TEXT}; border: 1px solid {LINE}; padding: 4px; }}
QMenuBar, QStatusBar {{ background: {WINDOW}; }}
QStatusBar::item {{ border: none; }}
QMenu {{ background: {PANEL}; border: 1px solid {LINE}; padding: 4px; }}
QMenu::item {{ padding: 5px 22px 5px 10px; border-radius: 4px; }}
QMenu::item:selected {{ background: {RAISED}; }}
QMenu::item:disabled {{ color: {DISABLED}; }}
QSplitter::handle {{ background: {WINDOW}; }}
QScrollArea {{ border: none; }}
QFrame#card {{ background: {PANEL}; border-radius: 8px; }}
QLabel[tone="muted"] {{ color: {MUTED}; }}
QLabel[tone="good"] {{ color: {GOOD}; }}
QLabel[tone="caution"] {{ color: {CAUTION}; }}
QLabel[tone="danger"] {{ color: {DANGER}; }}
QLabel#heading {{ font-weight: 600; }}
QLabel#title {{ font-size: 12pt; font-weight: 600; }}
QLabel#badge {{ background: {RAISED}; border-radius: 4px; padding: 2px 8px; font-weight: 600; }}
QLabel#number {{ background: {RAISED}; border-radius: 10px; font-weight: 600; }}
QLabel#number[tone="good"] {{ background: {GOOD}; color: {CANVAS}; }}
QFrame#banner {{ background: #3d2826; border: 1px solid {DANGER}; border-radius: 6px; }}
QFrame#floating {{ background: rgba(13, 15, 18, 205); border-radius: 6px; }}
QPushButton, QToolButton {{
    background: {RAISED}; border: 1px solid transparent; border-radius: 5px; padding: 5px 10px;
}}
QToolButton {{ padding: 4px 6px; }}
QPushButton:flat, QToolButton[autoRaise="true"] {{ background: transparent; }}
QPushButton:hover, QToolButton:hover {{ background: {LINE}; }}
QPushButton:focus {{ border-color: {MUTED}; }}
QPushButton:checked, QToolButton:checked {{ background: #26405f; border-color: {ACCENT}; }}
QPushButton[primary="true"] {{ background: {ACCENT}; color: {CANVAS}; font-weight: 600; }}
QPushButton[primary="true"]:hover {{ background: #6fb0ff; }}
QPushButton:disabled, QToolButton:disabled {{ background: #23282f; color: {DISABLED}; }}
QPushButton:flat:disabled, QToolButton[autoRaise="true"]:disabled {{ background: transparent; }}
QToolButton::menu-indicator {{ image: none; }}
QPushButton#large {{ font-size: 12pt; padding: 9px; }}
QLineEdit {{ background: {CANVAS}; border: 1px solid {LINE}; border-radius: 5px; padding: 4px; }}
QLineEdit:focus {{ border-color: {ACCENT}; }}
QCheckBox::indicator:unchecked, QAbstractItemView::indicator:unchecked,
QMenu::indicator:non-exclusive:unchecked {{
    border: 1px solid {DISABLED}; border-radius: 2px; width: 12px; height: 12px;
}}
QComboBox, QAbstractSpinBox {{ min-height: 24px; }}
QAbstractSpinBox QLineEdit, QComboBox QLineEdit {{ border: none; padding: 0; }}
QTreeView, QListView, QTableView {{ background: {PANEL}; border: none; outline: none; }}
QComboBox QListView {{ background: {RAISED}; border: 1px solid {DISABLED}; }}
QTreeView::item {{ padding: 3px 0; }}
QProgressBar {{ background: {RAISED}; border: none; border-radius: 3px; max-height: 6px; }}
QProgressBar::chunk {{ background: {ACCENT}; border-radius: 3px; }}
QTabBar#workspaces::tab {{
    padding: 7px 18px; color: {MUTED}; background: transparent; font-weight: 600;
    border-bottom: 2px solid transparent;
}}
QTabBar#workspaces::tab:selected {{ color: {TEXT}; border-bottom-color: {ACCENT}; }}
"""


def apply_theme(application: QApplication) -> None:
    role = QPalette.ColorRole
    palette = QPalette(QColor("#1c2027"), QColor(WINDOW))
    for roles, colour in (
        ((role.WindowText, role.Text, role.ButtonText, role.HighlightedText), TEXT),
        ((role.Base,), CANVAS),
        ((role.AlternateBase,), PANEL),
        ((role.PlaceholderText,), "#7b8594"),
        ((role.Highlight,), "#2f6db5"),
        ((role.Link, role.Accent), ACCENT),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    for each in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(DISABLED))
    for each in (role.Highlight, role.Accent):
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(LINE))
    application.setStyle("Fusion")
    application.setPalette(palette)
    application.setStyleSheet(_STYLE)
    application.focusChanged.connect(_select_stand_in)


def _select_stand_in(_: QWidget | None, focused: QWidget | None) -> None:
    """Digits typed after a word such as "unknown" in a number's field would be swallowed."""
    if isinstance(focused, QAbstractSpinBox) and focused.text() == focused.specialValueText():
        QTimer.singleShot(0, focused, focused.selectAll)  # once the click has placed the cursor


def icon(name: str, colour: str = TEXT) -> QIcon:
    """A Material Design icon, by its name there."""
    found: QIcon = qtawesome.icon(f"mdi6.{name}", color=colour, color_disabled=DISABLED)
    return found
