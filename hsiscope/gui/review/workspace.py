"""The researcher's view of one cube."""

from typing import override

from PySide6.QtWidgets import QTabBar

from hsiscope.gui import theme
from hsiscope.gui.review.cube_card import AssessCard, CubeCard
from hsiscope.gui.review.editor import LabelEditor
from hsiscope.gui.review.histology_page import HistologyPage
from hsiscope.gui.review.labels_page import LabelsPage
from hsiscope.gui.review.page import Page, on_other_cube
from hsiscope.gui.review.spectra_page import SpectraPage
from hsiscope.gui.workspace import Shared, Workspace

_TAB_STYLE = f"""
QTabBar::tab {{ padding: 6px 4px; border-radius: 5px; color: {theme.MUTED}; font-weight: 600; }}
QTabBar::tab:hover {{ color: {theme.TEXT}; }}
QTabBar::tab:selected {{ background: {theme.RAISED}; color: {theme.TEXT}; }}
"""


class CubePage(Page):
    title = "Cube"


class ReviewWorkspace(Workspace):
    title = "Review"
    icon_name = "chart-bell-curve-cumulative"

    def __init__(self, shared: Shared) -> None:
        super().__init__(shared)
        self.editor, cube_page = LabelEditor(self.session), CubePage(shared)
        self.cube_card = CubeCard(self.session)
        self.assess_card = AssessCard(self.session, self.model)
        cube_page.cards.addWidget(self.cube_card)
        cube_page.cards.addWidget(self.assess_card)
        self.spectra, self.labels = SpectraPage(shared), LabelsPage(shared, self.editor)
        self.histology = HistologyPage(shared, self.editor)
        self._pages = (cube_page, self.spectra, self.labels, self.histology)
        self._is_active = False
        self.tabs = QTabBar(drawBase=False, usesScrollButtons=False)
        self.tabs.setStyleSheet(_TAB_STYLE)
        self.steps.addWidget(self.tabs)
        for page in self._pages:
            self.tabs.addTab(page.title)
            self.steps.addWidget(page)
        self.tabs.currentChanged.connect(self._turn)
        on_other_cube(self.session, self._on_other_cube)
        self._turn()

    def turn_to(self, page: Page) -> None:
        self.tabs.setCurrentIndex(self._pages.index(page))

    @override
    def set_active(self, is_active: bool) -> None:
        self._is_active = is_active
        self._turn()

    @override
    def cancel(self) -> None:
        self._pages[self.tabs.currentIndex()].cancel()

    @override
    def unfinished_work(self) -> str | None:
        return "Saving labels, which has so far failed," if self.editor.has_unsaved else None

    @override
    def shut_down(self) -> None:
        self.set_active(False)
        self.editor.shut_down()

    def _turn(self) -> None:
        chosen = self._pages[self.tabs.currentIndex()]
        # The page being left lets go of the viewer before the next takes it.
        for page in sorted(self._pages, key=lambda each: each is chosen):
            page.setVisible(page is chosen)
            if page.is_active != (self._is_active and page is chosen):
                page.set_active(not page.is_active)
        self.editor.set_wanted(self._is_active)

    def _on_other_cube(self) -> None:
        if self.session.shown and self.session.shown.scan is None:
            self.tabs.setCurrentIndex(0)
