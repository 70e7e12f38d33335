"""The audit trail, and what verifying a study found, as tables to read."""

from collections.abc import Sequence
from typing import Any, override

from PySide6.QtCore import QAbstractTableModel, QModelIndex, Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QTableView, QVBoxLayout, QWidget

from hsiscope.gui.dialogs import resize_within_screen
from hsiscope.gui.scan_list import Index
from hsiscope.gui.widgets import Text, Tone

type Rows = Sequence[Sequence[str]]


class TableDialog(QDialog):
    def __init__(
        self,
        parent: QWidget,
        title: str,
        verdict: tuple[str, Tone],
        headings: list[str],
        rows: Rows,
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.verdict, self.table = Text(*verdict), QTableView(showGrid=False, wordWrap=False)
        self.table.setModel(_Table(self, headings, rows))
        self.table.verticalHeader().hide()
        self.table.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        columns = self.table.horizontalHeader()
        columns.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        columns.setResizeContentsPrecision(30)
        columns.setStretchLastSection(True)
        self.table.resizeColumnsToContents()
        buttons = QDialogButtonBox()
        buttons.addButton("Close", QDialogButtonBox.ButtonRole.RejectRole)
        buttons.rejected.connect(self.reject)
        layout = QVBoxLayout(self)
        for each in (self.verdict, self.table, buttons):
            layout.addWidget(each)
        self.table.setVisible(bool(rows))
        resize_within_screen(self, *(900, 480) if rows else (420, 90))


class _Table(QAbstractTableModel):
    def __init__(self, parent: QWidget, headings: list[str], rows: Rows) -> None:
        super().__init__(parent)
        self._headings, self._rows = headings, rows

    @override
    def rowCount(self, parent: Index = QModelIndex()) -> int:  # noqa: B008 (Qt's signature)
        return len(self._rows)

    @override
    def columnCount(self, parent: Index = QModelIndex()) -> int:  # noqa: B008 (Qt's signature)
        return len(self._headings)

    @override
    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        is_text = role == Qt.ItemDataRole.DisplayRole
        return self._rows[index.row()][index.column()] if is_text else None

    @override
    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> Any:
        is_text = role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal
        return self._headings[section] if is_text else None
