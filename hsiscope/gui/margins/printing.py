"""Putting a report's page on paper."""

from pathlib import Path

from PySide6.QtCore import QPoint, QRect, Qt
from PySide6.QtGui import QImage, QPainter
from PySide6.QtPrintSupport import QPrintDialog, QPrinter
from PySide6.QtWidgets import QDialog, QWidget

from hsiscope.core.errors import InputError
from hsiscope.gui.session import Session


class PrintDialog(QPrintDialog):
    """Prints the PNG of a page, once a printer has been chosen."""

    def __init__(self, parent: QWidget, session: Session, png: Path) -> None:
        # The dialog does not own its printer, so the printer is kept here.
        printer = QPrinter(QPrinter.PrinterMode.HighResolution)
        printer.setDocName("Predicted margins")  # a shared print queue shows it, so no ids
        super().__init__(printer, parent)
        self._printer, self._session, self._png = printer, session, png
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setOption(QPrintDialog.PrintDialogOption.PrintPageRange, False)
        self.finished.connect(lambda is_accepted: self._print() if is_accepted else None)

    def ask(self) -> None:
        QDialog.open(self)  # this class's own `open` insists on a slot

    def _print(self) -> None:
        session, printer, png = self._session, self._printer, self._png
        note = f"The report has gone to {printer.outputFileName() or 'the printer'}."
        session.run_task(
            "Printing", lambda _: _draw(png, printer), lambda _: session.noted.emit(note)
        )


def _draw(png: Path, printer: QPrinter) -> None:
    page, painter = QImage(str(png)), QPainter()
    if page.isNull() or not painter.begin(printer):
        raise InputError("The report could not be printed. Check the printer, and try again.")
    room = painter.viewport()
    target = QRect(QPoint(), page.size().scaled(room.size(), Qt.AspectRatioMode.KeepAspectRatio))
    target.moveCenter(room.center())
    painter.setRenderHint(QPainter.RenderHint.LosslessImageRendering)
    painter.drawImage(target, page)
    if not painter.end():
        raise InputError("The printer did not take the report. Check it, and try again.")
