import numpy as np

from hsiscope.gui.open_dialog import OpenDialog
from hsiscope.gui.review.workspace import ReviewWorkspace
from hsiscope.learning.model_file import read_model
from tests.benchmarks.model_real_scenes import accuracy, indian_pines, squares
from tests.learning.toy import run

#: What `svm_accuracy` gives, with scikit-learn's RBF SVM.
SVM_ACCURACY = 0.84


def test_a_model_of_indian_pines_beats_an_svm_by_command_and_in_the_window(
    user, shared_data, tmp_path
):
    cube, truth, (_, listed) = scene = indian_pines(shared_data)
    assert accuracy(scene, tmp_path, run, "--set", "steps=60") > SVM_ACCURACY
    model = tmp_path / "model.safetensors"

    window = user.launch(cube)
    dialog = user.dialog(OpenDialog)
    dialog.wavelengths.setText(str(listed))
    user.click(dialog.accept_button)
    card = window.workspace(ReviewWorkspace).assess_card
    user.until(lambda: "runs only on simulated scans" in card.problem.text())
    card.picker.choose()
    user.pick(model)
    user.click(card.assess_button)
    user.until(lambda: window.viewer.image.overlay.image is not None)

    colours = np.zeros((truth.max() + 1, 3))
    for each in read_model(model).card.classes:
        colours[each.code] = each.colour
    is_right = (window.viewer.image.overlay.image[..., :3] == colours[truth]).all(axis=2)
    assert is_right[squares(truth)[1]].mean() > SVM_ACCURACY
    assert "not validated" in card.picker.summary.text().lower()
