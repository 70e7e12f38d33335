"""The researcher's view of one cube."""

from hsiscope.gui.review.cube_card import AssessCard, CubeCard
from hsiscope.gui.workspace import Shared, Workspace


class ReviewWorkspace(Workspace):
    title = "Review"
    icon_name = "chart-bell-curve-cumulative"

    def __init__(self, shared: Shared) -> None:
        super().__init__(shared)
        self.cube_card, self.assess_card = (
            CubeCard(self.session),
            AssessCard(self.session, self.model),
        )
        self.steps.addWidget(self.cube_card)
        self.steps.addWidget(self.assess_card)
