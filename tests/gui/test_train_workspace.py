import psutil
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QLabel

from hsiscope.gui.review.workspace import ReviewWorkspace
from hsiscope.gui.scan.workspace import ScanWorkspace
from hsiscope.gui.train.models_card import models_folder
from hsiscope.gui.train.workspace import TrainWorkspace
from hsiscope.learning.model_file import read_model
from hsiscope.workflows.models.training import unfinished_folder
from hsiscope.workflows.scans.simulating import simulate_study
from tests.bench import FEW_BANDS, rig_with


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    return simulate_study(folder, 4, pieces=("margin",), tissue_types=True, protocol=FEW_BANDS)


@pytest.fixture
def train(user, study, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    window = user.launch(study.folder, rig=rig_with(), protocol=FEW_BANDS)
    window.turn_to(TrainWorkspace)
    workspace = window.workspace(TrainWorkspace)
    user.until(lambda: workspace.classes.items)
    return workspace


def test_a_model_is_trained_on_what_was_chosen_and_made_active(user, train):
    train.specimens.tree.topLevelItem(0).setCheckState(0, Qt.CheckState.Unchecked)
    assert train.specimens.summary.text() == "3 of 4 scans, from 3 patients."
    train.classes.items["fat"].setCheckState(0, Qt.CheckState.Unchecked)
    for name in ("epithelium", "muscle", "gland"):
        train.classes.items[name].setText(1, "normal")
    train.recipe.names.setCurrentText("lda")
    train.validation.own_normal.setChecked(True)
    user.click(train.validation.start_button)
    user.until(train.window().banner.isVisible)
    assert "own-normal" in train.window().banner.text.text().lower()
    train.recipe.quick.setChecked(True)
    user.type(train.name, "../tongue")
    user.click(train.train_button)
    user.until(lambda: train.models.table.chosen)

    assert train.models.table.chosen == models_folder() / "_tongue.safetensors"
    card = read_model(train.models.table.chosen).card
    assert [each.name for each in card.classes] == ["background", "normal", "SCC"]
    assert (card.recipe, card.training_patients) == ("lda", 3)
    assert train.models.table.currentItem().text(4) == f"{card.validation.mean_auc:.3f}"
    assert ("weak" in train.status.text()) == (card.validation.mean_auc < 0.9)
    user.click(train.models.use_button)
    user.until(lambda: train.model.card == card)
    user.click(train.models.sweep_button)
    assert (
        train.window().workspace(ScanWorkspace).bench.protocol.wavelengths_nm == card.wavelengths_nm
    )
    user.click(train.models.bands_button)
    assert user.dialog(QDialog).findChild(QLabel).pixmap().width() > 500


def test_a_scan_clicked_in_the_list_is_shown(user, train):
    window, tree = train.window(), train.window().browser.tree
    user.until(tree.model().rowCount)
    first = tree.visualRect(tree.model().index(0)).center()
    user.qtbot.mouseClick(tree.viewport(), Qt.MouseButton.LeftButton, pos=first)
    assert window.workspace(ReviewWorkspace).isVisible()
    user.until(lambda: window.viewer.image.picture.image is not None)


def test_training_draws_curves_yields_to_the_camera_and_resumes(user, train):
    user.click(train.train_button)
    user.until(lambda: train.curves.points)
    assert train.unfinished_work() == "Training"

    train.session.set_camera_busy(True)
    process = psutil.Process(train.trainer.pid)
    user.until(lambda: process.cpu_percent(0.5) < 5)
    user.qtbot.wait(100)
    shown = len(train.curves.points[0])
    assert process.cpu_percent(1) < 5
    assert "Paused" in train.status.text()
    train.session.set_camera_busy(False)
    user.until(lambda: len(train.curves.points[0]) > shown)

    user.click(train.activity.cancel_button)
    user.until(lambda: "Resume" in train.train_button.text())
    shown = len(train.curves.points[0])
    user.click(train.train_button)
    user.until(lambda: len(train.curves.points[0]) > shown)
    steps = [each.step for each in train.curves.points[0]]
    assert steps == sorted(set(steps))

    user.click(train.activity.cancel_button)
    user.until(train.train_button.isEnabled)
    train.specimens.tree.topLevelItem(0).setCheckState(0, Qt.CheckState.Unchecked)
    user.click(train.train_button)
    user.until(lambda: "started again" in train.status.text())
    steps = [each.step for each in train.curves.points[0]]
    assert steps == sorted(set(steps))


def test_a_late_job_starts_no_process_once_the_window_has_closed(train):
    train.window().close_now()
    train.model.load(train.model.path)
    assert train.model.analysis.pid is None


def test_a_scan_labelled_meanwhile_does_not_spoil_resuming(train):
    scans = train.session.scans
    train.specimens.list_scans(scans[:3])
    unfinished_folder(models_folder() / "Model 1.safetensors").mkdir(parents=True)
    train.session.study_changed.emit()
    assert train.specimens.chosen == scans[:3]
    assert train.specimens.summary.text().startswith("3 of 4 scans")
