"""The two patch classifiers of Halicek et al. 2019.

Their figures are lost. Padding, and how an inception module's filters are shared between its
branches, are reconstructions.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import override

import torch
from torch import Tensor, nn

from hsiscope.core.errors import ModelError
from hsiscope.learning.recipes import HalicekRecipe

_SPECTRAL_KERNEL = 9
_BRANCH_KERNELS = (1, 3, 5, 7)
_INITIAL_BIAS = 0.1


class Inception(nn.Module):
    """A 1 x 1 convolution, beside 3 x 3, 5 x 5 and 7 x 7 ones that each follow a 1 x 1."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.branches = nn.ModuleList()
        share, left_over = divmod(outputs, len(_BRANCH_KERNELS))
        for index, kernel in enumerate(_BRANCH_KERNELS):
            width = share + (index < left_over)
            layers = [nn.Conv2d(inputs, width, 1), nn.ReLU()]
            if kernel > 1:
                layers += [nn.Conv2d(width, width, kernel, padding=kernel // 2), nn.ReLU()]
            self.branches.append(nn.Sequential(*layers))

    @override
    def forward(self, patches: Tensor) -> Tensor:
        return torch.cat([branch(patches) for branch in self.branches], dim=1)


def halicek_network(recipe: HalicekRecipe, bands: int, classes: int) -> nn.Sequential:
    """(batch, band, row, col) patches to (batch, class) logits."""
    build = _convolutions_3d if recipe.network == "3d" else _inception_stack
    layers, features = build(recipe, bands)
    layers.append(nn.Flatten())
    for inputs, outputs in pairwise([features, *recipe.neurons]):
        layers += [nn.Linear(inputs, outputs), nn.ReLU(), nn.Dropout(recipe.dropout)]
    network = nn.Sequential(*layers, nn.Linear(recipe.neurons[-1], classes))
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d | nn.Conv3d | nn.Linear) and layer.bias is not None:
            nn.init.xavier_uniform_(layer.weight)
            nn.init.constant_(layer.bias, _INITIAL_BIAS)
    return network


def _convolutions_3d(recipe: HalicekRecipe, bands: int) -> tuple[list[nn.Module], int]:
    """Unpadded and unpooled: six of 5 x 5 x 9 turn 25 x 25 x 91 into exactly 1 x 1 x 43."""
    depth = len(recipe.filters)
    # With few bands, a shorter kernel leaves some over for the last layer.
    spectral = min(_SPECTRAL_KERNEL, (bands - 1) // depth + 1)
    layers: list[nn.Module] = [nn.Unflatten(1, (1, bands))]
    for inputs, outputs in pairwise([1, *recipe.filters]):
        convolution = nn.Conv3d(inputs, outputs, (spectral, recipe.kernel, recipe.kernel))
        layers += [convolution, nn.ReLU(), nn.Dropout(recipe.dropout)]
    side = _side_after(recipe, depth)
    return layers, recipe.filters[-1] * (bands - depth * (spectral - 1)) * side**2


def _inception_stack(recipe: HalicekRecipe, bands: int) -> tuple[list[nn.Module], int]:
    if len(recipe.filters) != 4 or min(recipe.filters) < len(_BRANCH_KERNELS):
        raise ModelError("The inception network takes four numbers of filters, each at least 4.")
    first, second, plain, last = recipe.filters
    stages: Sequence[nn.Module] = (
        Inception(bands, first),
        Inception(first, second),
        nn.Sequential(nn.Conv2d(second, plain, recipe.kernel), nn.ReLU()),
        Inception(plain, last),
    )
    layers = [layer for stage in stages for layer in (stage, nn.Dropout(recipe.dropout))]
    return layers, last * _side_after(recipe, 1) ** 2


def _side_after(recipe: HalicekRecipe, convolutions: int) -> int:
    side = recipe.patch_cells - convolutions * (recipe.kernel - 1)
    if side < 1:
        raise ModelError(
            f"These convolutions need patch_cells of at least {recipe.patch_cells - side + 1}."
        )
    return side
