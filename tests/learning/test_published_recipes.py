from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from hsiscope.core.errors import InputError
from hsiscope.core.labels import LabelImage
from hsiscope.core.prediction import Reason
from hsiscope.learning.class_choice import ClassChoice
from hsiscope.learning.classifiers.base import Seen, turned
from hsiscope.learning.classifiers.halicek import SIX_WAYS
from hsiscope.learning.classifiers.ma import dice_loss, margin_patches
from hsiscope.learning.classifiers.published import epoch_batch
from hsiscope.learning.cohort import prepare
from hsiscope.learning.inference import Predictor
from hsiscope.learning.model_file import read_model, write_model
from hsiscope.learning.networks.halicek import Inception, halicek_network
from hsiscope.learning.networks.ma_unet import MaUNet, folded
from hsiscope.learning.recipes import RECIPES, parse_changes, recipe_named
from hsiscope.learning.shelf import Shelf
from hsiscope.learning.splits import scoring_groups, split
from hsiscope.learning.training import train
from hsiscope_drivers.simulator.tissues import SITES
from tests.learning.toy import toy_cohort, toy_examples


def full_network(name):
    if name == "ma-unet":
        recipe = RECIPES[name]
        return MaUNet(91, 3, recipe.width, recipe.levels, recipe.dropout)
    return halicek_network(RECIPES[name], 91, 3 if "multiclass" in name else 2)


def output_shapes(network, kinds, side):
    shapes = []
    for layer in network.to("meta").modules():
        if isinstance(layer, kinds):
            layer.register_forward_hook(lambda _, __, out: shapes.append(tuple(out.shape[1:])))
    network(torch.empty(2, 91, side, side, device="meta"))
    return shapes


def test_the_3d_network_has_the_published_layers():
    shapes = output_shapes(full_network("halicek-3d"), nn.Conv3d | nn.Linear, 25)
    assert shapes == [
        (50, 83, 21, 21),
        (45, 75, 17, 17),
        (40, 67, 13, 13),
        (35, 59, 9, 9),
        (30, 51, 5, 5),
        (25, 43, 1, 1),
        (400,),
        (100,),
        (2,),
    ]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("halicek-inception", [(355, 25, 25), (350, 25, 25), (350, 17, 17), (256,), (218,), (2,)]),
        (
            "halicek-inception-multiclass",
            [(496, 25, 25), (464, 25, 25), (464, 17, 17), (1024,), (512,), (3,)],
        ),
    ],
)
def test_the_inception_networks_have_the_published_layers(name, expected):
    with torch.device("meta"):
        network = full_network(name)
    assert output_shapes(network, Inception | nn.Linear, 25) == expected


def test_the_u_net_has_ten_convolutions_on_three_levels():
    network = full_network("ma-unet")
    kernels = [each.kernel_size[0] for each in network.modules() if isinstance(each, nn.Conv2d)]
    assert kernels == [5, 5, 3, 3, 3, 3, 3, 3, 5, 5, 1]
    levels = [(64, 256, 256), (128, 128, 128), (256, 64, 64), (128, 128, 128), (64, 256, 256)]
    assert output_shapes(network, nn.BatchNorm2d, 256)[::2] == levels
    assert (256, 32, 32) in output_shapes(MaUNet(91, 3, 32, 4, 0.15), nn.BatchNorm2d, 256)


@pytest.mark.parametrize("levels", [2, 3, 4])
def test_the_folded_u_net_computes_the_same_up_to_its_borders(levels):
    torch.manual_seed(levels)
    network, patches = MaUNet(5, 3, 4, levels, 0.15).double(), torch.randn(2, 5, 16, 24).double()
    network(3 * patches + 1)  # gives the normalisations something to fold
    torch.testing.assert_close(folded(network)(patches), network.eval()(patches))
    assert {"up.0.0.weight", "up.0.4.running_var"} <= set(network.state_dict())  # as files have it


@pytest.mark.parametrize(
    ("name", "side", "steps"),
    [
        ("ma-unet", 16, 12),
        ("halicek-3d", 25, 8),
        ("halicek-inception", 25, 6),
        ("halicek-inception-multiclass", 25, 6),
    ],
)
def test_a_full_network_fits_a_few_patches(name, side, steps):
    """With Adam and no dropout, because the published AdaDelta takes hundreds of steps to start."""
    torch.manual_seed(0)
    network = full_network(name).eval()
    patches = torch.rand(2, 91, side, side) * 0.1
    patches[1, 40:] += 0.5
    targets = torch.tensor([0, 1])
    if name == "ma-unet":
        targets = targets[:, None, None].expand(2, side, side)
    optimiser = torch.optim.Adam(network.parameters(), 2e-4 if "3d" in name else 5e-5, fused=True)
    losses = []
    for _ in range(steps):
        loss = nn.functional.cross_entropy(network(patches), targets)
        losses.append(loss.item())
        if losses[-1] < 0.8 * losses[0]:
            break
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    assert min(losses) < 0.8 * losses[0]


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("lda", {}),
        ("ma-unet-reduced", {"learning_rate": 5e-3}),
        ("ma-unet-reduced", {"learning_rate": 5e-3, "loss": "dice", "levels": 2}),
        ("halicek-3d-reduced", {"steps": 250, "patch_cells": 5, "filters": (4, 4)}),
        ("halicek-inception-reduced", {"steps": 80, "patch_cells": 4, "filters": (8, 8, 8, 8)}),
    ],
)
def test_a_recipe_learns_and_draws_an_overlay(name, changes, tmp_path):
    if name.startswith("ma"):
        changes |= {"patch_cells": 16, "width": 8, "patches_per_patient": 8, "epochs": 6}
    recipe = recipe_named(name, **changes)
    write_model(train(toy_cohort(recipe, patients=10), recipe), tmp_path / "model")
    predictor = Predictor(read_model(tmp_path / "model"))
    assert predictor.card.validation.mean_auc > 0.85
    (new,) = toy_examples(1, ["margin"], first=21)
    prediction = predictor.predict(new.cube)
    assert np.mean(prediction.labels.codes == new.labels.codes) > 0.85
    np.testing.assert_allclose(prediction.probabilities.sum(axis=0), 1, atol=1e-3)
    if name != "lda":
        predictor.members[0].plain = True
        plain = predictor.predict(new.cube)
        assert np.mean(plain.labels.codes == prediction.labels.codes) > 0.99


def test_colour_alone_cannot_see_what_differs_only_in_the_infrared():
    changes = {"patch_cells": 16, "width": 4, "patches_per_patient": 4, "epochs": 2}
    for recipe in (RECIPES["lda-rgb"], recipe_named("ma-unet-rgb-reduced", **changes)):
        assert train(toy_cohort(recipe), recipe).card.validation.mean_auc < 0.8


def test_a_patch_with_glare_is_not_classified():
    recipe = recipe_named("halicek-3d-reduced", steps=2, patch_cells=8, filters=(2,))
    predictor = Predictor(train(toy_cohort(recipe, patients=2), recipe))
    (new,) = toy_examples(1, ["tumor"], first=20)
    new.cube.stored[:, 18, 18] = 0.9
    is_glare = predictor.predict(new.cube).reasons == Reason.GLARE
    assert is_glare[16:24, 16:24].all()
    assert is_glare.sum() == 64


def test_every_patient_gives_as_many_patches_and_each_holds_the_border():
    recipe = recipe_named("ma-unet", patch_cells=16)
    seen = [Seen(sample, None) for sample in toy_cohort(recipe, patients=3).samples]
    patches = margin_patches(seen, recipe, 80, np.random.default_rng(0))
    assert np.bincount([each.seen.sample.patient for each in patches]).tolist() == [80] * 3
    for each, top, left in patches:
        assert {1, 2} <= set(each.sample.targets[top : top + 16, left : left + 16].ravel())


def test_augmentation_is_sixfold_and_eightfold_and_an_epoch_shows_each_once():
    image = np.arange(4).reshape(2, 2)
    assert len({turned(image, way).tobytes() for way in range(8)}) == 8
    published = [*(np.rot90(image, turns) for turns in range(4)), image[::-1], image[:, ::-1]]
    assert {turned(image, way).tobytes() for way in SIX_WAYS} == {e.tobytes() for e in published}
    shown = np.concatenate([epoch_batch(30, 12, step, seed=1) for step in range(5)])
    assert sorted(shown[:30]) == sorted(shown[30:]) == list(range(30))


def test_dice_loss_runs_from_nought_to_one_and_skips_unlabelled_pixels():
    targets = torch.tensor([[[0, 1, -1]]])
    right = 50 * torch.tensor([[[[1.0, 0, 1]], [[0, 1, 0]]]])
    assert dice_loss(right, targets) == pytest.approx(0, abs=1e-4)
    assert dice_loss(-right, targets) == pytest.approx(1, abs=1e-4)


def test_the_thyroid_experiments_are_stated_by_choosing_and_merging():
    classes = SITES["thyroid"].classes
    labels = LabelImage(np.arange(7, dtype=np.uint8)[None], classes)
    merged = ClassChoice("normal thyroid, carcinoma=classical PTC+follicular PTC+mtc", classes)
    assert merged.apply(labels).codes.tolist() == [[0, 1, 2, 0, 4, 4, 4]]
    assert merged.apply(labels).classes[-1].name == "carcinoma"
    assert ClassChoice("goiter,MTC", classes).apply(labels).codes.tolist() == [
        [0, 1, 0, 3, 0, 0, 6]
    ]
    for text, message in [
        ("goiter+MTC", "must stay apart"),
        ("goitre", "no class 'goitre'"),
        ("MTC,x=MTC", "twice"),
    ]:
        with pytest.raises(InputError, match=message):
            ClassChoice(text, classes)


def test_where_a_patient_has_one_class_one_of_each_is_held_out():
    examples = toy_examples(3, ["normal"]) + toy_examples(4, ["tumor"], first=3)
    for other in toy_examples(7, ["tumor"], first=7):  # Of classes that were not chosen.
        other.labels.codes[other.labels.codes > 1] = 0
        examples.append(other)
    cohort = prepare(examples, RECIPES["lda"], Shelf())
    assert scoring_groups(cohort) == [(0, 3, 6), (1, 4), (2, 5)]
    assert sorted(split(cohort, None, seed=0)) == [[(0, 3, 6)], [(1, 4)], [(2, 5)]]
    assert train(cohort, RECIPES["lda"]).card.validation.patients == 7
    whole = prepare(
        [replace(each, patient=each.name[0]) for each in toy_examples(4)], RECIPES["lda"], Shelf()
    )
    assert scoring_groups(whole) == [(0,), (1,), (2,), (3,)]


def test_settings_are_checked():
    changed = recipe_named("halicek-3d", **parse_changes(["neurons=64,32", "folds=none", "rho=.5"]))
    assert (changed.neurons, changed.folds, changed.rho) == ((64, 32), None, 0.5)
    for name, items, message in [
        ("unet", [], "The recipes are default, lda"),
        ("ma-unet", ["depth=4"], "'depth' is not a setting"),
        ("ma-unet", ["width=0"], "'width'"),
        ("ma-unet", ["width"], "as in width=32"),
    ]:
        with pytest.raises(InputError, match=message):
            recipe_named(name, **parse_changes(items))
