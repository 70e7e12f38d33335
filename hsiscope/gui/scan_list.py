"""Scans as rows with thumbnails. Only the rows on screen cost anything."""

import html
from collections.abc import Sequence
from pathlib import Path
from typing import Any, override

from PySide6.QtCore import QAbstractListModel, QModelIndex, QPersistentModelIndex, QRect, QSize, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPixmap
from PySide6.QtWidgets import QStyle, QStyledItemDelegate, QStyleOptionViewItem

from hsiscope.gui import theme
from hsiscope.gui.session import Session
from hsiscope.spectra.picture import Picture
from hsiscope.study.entries import ScanEntry
from hsiscope.workflows.files.viewing import thumbnail

type Index = QModelIndex | QPersistentModelIndex

_THUMBNAIL_PX = 96
_MOST_THUMBNAILS = 600
# Those asked for longest ago have been scrolled past.
_MOST_WAITING = 40


def trouble_with(scan: ScanEntry) -> str:
    if not scan.complete:
        return "Incomplete"
    return "Bad scan" if scan.quality and scan.quality.verdict == "bad" else ""


class ScanList(QAbstractListModel):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.scans: Sequence[ScanEntry] = ()
        self._session, self._lane = session, session.new_lane()
        self._thumbnails: dict[tuple[Path, int | None], QPixmap | None] = {}
        self._waiting: dict[tuple[Path, int | None], None] = {}
        session.camera_busy_changed.connect(self._draw_next)

    def set_scans(self, scans: Sequence[ScanEntry]) -> None:
        self.beginResetModel()
        self.scans = scans
        self.endResetModel()

    @override
    def rowCount(self, parent: Index = QModelIndex()) -> int:  # noqa: B008 (Qt's signature)
        return len(self.scans)

    @override
    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.ToolTipRole:
            return _tooltip(self.scans[index.row()])
        is_text = role == Qt.ItemDataRole.DisplayRole
        return self.scans[index.row()].subject.describe() if is_text else None

    def thumbnail_of(self, scan: ScanEntry) -> QPixmap | None:
        """None until it has been drawn, which asking for it sets off."""
        key = (scan.path, scan.bands)
        if key not in self._thumbnails:
            self._waiting.pop(key, None)
            self._waiting[key] = None
            if len(self._waiting) > _MOST_WAITING:
                del self._waiting[next(iter(self._waiting))]
            self._draw_next()
        return self._thumbnails.get(key)

    def _draw_next(self) -> None:
        if self._lane.is_busy or not self._waiting or self._session.is_camera_busy:
            return
        key = next(iter(self._waiting))

        def drawn(picture: Picture | None) -> None:
            self._waiting.pop(key, None)
            self._thumbnails[key] = None if picture is None else _pixmap(picture)
            if len(self._thumbnails) > _MOST_THUMBNAILS:
                del self._thumbnails[next(iter(self._thumbnails))]
            if self.scans:
                self.dataChanged.emit(self.index(0), self.index(len(self.scans) - 1))
            self._draw_next()

        # A scan that will not open says why when it is clicked.
        self._lane.run(
            lambda _: thumbnail(key[0], _THUMBNAIL_PX), drawn, failed=lambda _: drawn(None)
        )


class ScanRow(QStyledItemDelegate):
    """A thumbnail beside the patient, the specimen, and the date or what is wrong."""

    def __init__(self, scans: ScanList) -> None:
        super().__init__(scans)
        self._list = scans

    @override
    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(100, 3 * option.fontMetrics.height() + 10)

    @override
    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        scan, area, metrics = self._list.scans[index.row()], option.rect, option.fontMetrics
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.setOpacity(1 if option.state & QStyle.StateFlag.State_Enabled else 0.45)
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(area, QColor("#26405f"))
        side = area.height() - 8
        frame = QRect(area.left() + 4, area.top() + 4, side, side)
        painter.fillRect(frame, QColor(theme.CANVAS))
        if pixmap := self._list.thumbnail_of(scan):
            target = QRect()
            target.setSize(pixmap.size().scaled(frame.size(), Qt.AspectRatioMode.KeepAspectRatio))
            target.moveCenter(frame.center())
            painter.drawPixmap(target, pixmap)

        patient, _, specimen = scan.subject.describe().partition(" · ")
        trouble, when = trouble_with(scan), f"{scan.taken_at.astimezone():%d %b %Y %H:%M}"
        marks = [name for name, has in (("brush", scan.labels), ("target", scan.prediction)) if has]
        lines = [
            (patient, theme.TEXT, metrics.height() * len(marks)),
            (specimen, theme.TEXT, 0),
            (trouble or when, theme.DANGER if trouble else theme.MUTED, 0),
        ]
        line = QRect(frame.right() + 9, area.top() + 5, area.width() - side - 16, metrics.height())
        for place, name in enumerate(reversed(marks), 1):
            box = QRect(line.right() - place * line.height(), line.top(), *[line.height()] * 2)
            theme.icon(name, theme.MUTED).paint(painter, box)
        for number, (text, colour, taken_px) in enumerate(lines):
            font = option.font
            font.setBold(number == 0)
            painter.setFont(font)
            painter.setPen(QColor(colour))
            room_px = line.width() - taken_px
            shown = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideMiddle, room_px)
            painter.drawText(line.translated(0, number * line.height()), 0, shown)
        painter.restore()


def _tooltip(scan: ScanEntry) -> str:
    how = f"Imported from {scan.source}" if scan.source else "Scanned"
    state = "Labelled" if scan.labels else "Not labelled"
    state += ", assessed" if scan.prediction else ", not assessed"
    lines = (scan.subject.describe(), f"{how} by {scan.operator}", state)
    return f"<nobr>{'<br>'.join(map(html.escape, lines))}</nobr>"


def _pixmap(picture: Picture) -> QPixmap:
    rows, cols, _ = picture.shape
    data = picture.tobytes()
    return QPixmap.fromImage(QImage(data, cols, rows, 3 * cols, QImage.Format.Format_RGB888))
