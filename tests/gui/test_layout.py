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
