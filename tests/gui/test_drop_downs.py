"""Lists made from type aliases, which come out empty if the alias is not looked through."""

from hsiscope.acquisition.rig_settings import DeviceChoice
from hsiscope.gui.margins.dialogs import DetailsDialog
from hsiscope.gui.review.class_card import ClassDialog
from hsiscope.gui.review.spectra_page import SpectraPage
from hsiscope.gui.scan.device_form import DeviceForm
from hsiscope.gui.scan.steps import SpecimenCard
from hsiscope.margins.orientation import SpecimenDetails


def items_of(box):
    return [box.itemText(index) for index in range(box.count())]


def test_a_drivers_choices_are_offered_and_taken_in_any_letter_case(qtbot):
    form = DeviceForm("Filter", "filter", DeviceChoice(driver="kurios", port="COM3"), False)
    qtbot.addWidget(form)
    assert items_of(form.fields["bandwidth"]) == ["wide", "medium", "narrow"]
    qtbot.keyClicks(form.fields["bandwidth"], "NARROW")
    assert form.choice().model_extra["bandwidth"] == "narrow"


def test_the_window_offers_every_piece_view_role_and_side(user):
    window = user.launch()
    pieces, views = window.findChild(SpecimenCard).piece, window.findChild(SpectraPage).view
    roles = ClassDialog(window, (), None, print).role
    sides = DetailsDialog(window, SpecimenDetails(), None, print).side
    assert items_of(pieces) == ["Tumor piece", "Normal piece", "Margin piece", "Resection"]
    assert items_of(views) == ["Reflectance", "Absorbance", "Normalised", "Derivative"]
    assert items_of(roles) == ["background", "benign", "malignant", "other"]
    assert items_of(sides) == ["", "left", "right", "midline"]
