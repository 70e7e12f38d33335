import numpy as np

from hsiscope.core.labels import parse_classes
from hsiscope.gui.open_dialog import OpenDialog
from hsiscope.gui.review.workspace import ReviewWorkspace
from hsiscope.learning.recipes import recipe_named
from hsiscope.workflows.files.opening import OpenOptions
from hsiscope.workflows.models.datasets import Dataset
from hsiscope.workflows.models.training import Job, train_model
from tests.benchmarks.model_real_scenes import squares


def test_a_model_of_indian_pines_draws_its_overlay_and_the_demo_refuses(
    user, shared_data, tmp_path
):
    folder = shared_data / "indian-pines"
    cube, listed = folder / "Indian_pines_corrected.npy", str(folder / "wavelengths.csv")
    truth = np.load(folder / "Indian_pines_gt.npy")
    shown, scored = squares(truth)
    np.save(tmp_path / "labels.npy", truth * shown)
    (tmp_path / "set.csv").write_text(f"patient,cube,labels\nfarm,{cube},labels.npy")
    classes = parse_classes(",".join(f"{code}=crop {code}" for code in range(1, 17)))
    dataset = Dataset(tmp_path / "set.csv", OpenOptions(wavelengths=listed), classes)
    train_model(Job(dataset, recipe_named("default", steps=60)), tmp_path / "farm.safetensors")

    window = user.launch(cube)
    dialog = user.dialog(OpenDialog)
    dialog.wavelengths.setText(listed)
    user.click(dialog.accept_button)
    card = window.workspace(ReviewWorkspace).assess_card
    user.until(lambda: "runs only on simulated scans" in card.problem.text())
    card.picker.choose()
    user.pick(tmp_path / "farm.safetensors")
    user.click(card.assess_button)
    user.until(lambda: window.viewer.image.overlay.image is not None)

    colours = np.array([(0, 0, 0), *(each.colour for each in classes)])
    is_right = (window.viewer.image.overlay.image[..., :3] == colours[truth]).all(axis=2)
    assert is_right[scored].mean() > 0.84
    assert "not validated" in card.picker.summary.text().lower()
