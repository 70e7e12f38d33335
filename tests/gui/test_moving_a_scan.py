from PySide6.QtWidgets import QMessageBox

from hsiscope.gui.filing_dialogs import SubjectDialog
from hsiscope.margins.orientation import SpecimenDetails
from hsiscope.workflows.margins.notes import MarginNotes, save_notes
from tests.gui.test_files_and_studies import click_row
from tests.small_studies import add_scan


def test_a_site_and_side_that_follow_a_renamed_specimen_are_shown_for_checking(user, study):
    scan = add_scan(study)
    details = SpecimenDetails(site="tongue", side="left")
    save_notes(study, scan, MarginNotes(), MarginNotes(details=details))
    window = user.launch(study.folder)
    browser = window.browser
    user.until(lambda: browser.listed.scans)
    click_row(user, window, 0)
    browser.study_actions.move_action.trigger()
    dialog = user.dialog(SubjectDialog)
    user.type(dialog.fields["patient"], "Ann")
    user.click(dialog.accept_button)
    assert "came with it (tongue, left)" in user.dialog(QMessageBox).text()
