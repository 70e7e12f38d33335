"""A researcher at the Review workspace."""

import numpy as np
import tifffile
from PySide6.QtCore import QEvent, QPointF, Qt
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QApplication

from hsiscope.gui.review.workspace import ReviewWorkspace

LEFT, NONE = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton


def open_review(user, path, page):
    """The window on a scan, turned to the page with this attribute name."""
    window = user.launch(path)
    user.until(lambda: window.viewer.image.picture.image is not None)
    window.turn_to(ReviewWorkspace)
    review = window.workspace(ReviewWorkspace)
    review.turn_to(getattr(review, page))
    window.activateWindow()
    user.until(lambda: window.isActiveWindow() and review.editor.open)
    return window, review


def open_slide(user, page, slide, outlines):
    user.click(page.files.slide_button)
    user.pick(slide)
    user.until(lambda: page.files.slide)
    user.click(page.files.outlines_button)
    user.pick(outlines)
    user.until(lambda: page.transfer)


def transfer_outlines(user, page, study, scan, truth):
    """Check, too, that nothing is replaced before the answer, and that the labels are right."""
    page.files.form.choices["CaP"].setCurrentText("tumor")
    page.files.form.rest.setCurrentText("normal")
    user.click(page.accept_button)
    assert len(study.label_revisions(scan.id)) == 1
    user.answer("Replace")
    user.until(lambda: study.notes(scan.id, "histology"))
    codes = tifffile.imread(study.scan(scan.id).labels)
    assert np.mean(codes[codes > 1] == truth[codes > 1]) > 0.95


def send(image, kind, pixel, button=NONE, held=NONE):
    at = QPointF(
        image.mapFromScene(image.box.mapViewToScene(QPointF(pixel[1] + 0.5, pixel[0] + 0.5)))
    )
    canvas, plain = image.viewport(), Qt.KeyboardModifier.NoModifier
    QApplication.sendEvent(
        canvas, QMouseEvent(kind, at, canvas.mapToGlobal(at), button, held, plain)
    )


def drag(image, *pixels, release=True):
    """Press at the first (row, col) and move through the rest. One pixel is a click."""
    send(image, QEvent.Type.MouseButtonPress, pixels[0], LEFT, LEFT)
    for pixel in pixels[1:]:
        send(image, QEvent.Type.MouseMove, pixel, held=LEFT)
    if release:
        send(image, QEvent.Type.MouseButtonRelease, pixels[-1], LEFT)
