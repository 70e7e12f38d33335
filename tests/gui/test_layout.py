import sys

import pytest
from PySide6.QtCore import QSize
from PySide6.QtWidgets import QSplitter

from hsiscope.gui.review.workspace import ReviewWorkspace


def test_the_workspace_and_dragged_dividers_are_remembered(user):
    def dividers(window):
        return [each for each in window.findChildren(QSplitter) if each.handle(1).isVisible()]

    window = user.launch()
    window.turn_to(ReviewWorkspace)
    usual = [each.sizes() for each in dividers(window)]
    for each in dividers(window):
        each.moveSplitter(each.sizes()[0] - 25, 1)
    dragged = [each.sizes() for each in dividers(window)]
    assert len(dragged) == 2
    assert all(after != before for after, before in zip(dragged, usual, strict=True))
    size = window.size()
    window.close_now()

    window = user.launch()
    window.resize(size)
    assert window.workspace(ReviewWorkspace).isVisible()
    user.until(lambda: [each.sizes() for each in dividers(window)] == dragged)


@pytest.mark.skipif(sys.platform != "linux", reason="the sizes follow the fonts")
def test_the_window_fits_a_full_hd_screen_at_twice_the_scale(user):
    window = user.launch()
    assert window.minimumSizeHint().boundedTo(QSize(960, 500)) == window.minimumSizeHint()
    window.hide()
    window.resize(window.screen().availableSize() * 1.1)
    window.show_within_screen()
    assert window.isMaximized()
