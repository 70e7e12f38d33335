"""The U-Net of Ma et al. 2021. Its figure is lost, so the widths are a reconstruction."""

import copy
from itertools import pairwise
from typing import override

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_eval


def _block(inputs: int, outputs: int, kernel: int, dropout: float) -> nn.Sequential:
    layers: list[nn.Module] = []
    for channels in (inputs, outputs):
        convolution = nn.Conv2d(channels, outputs, kernel, padding=kernel // 2)
        layers += [convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers, nn.Dropout(dropout))


class _Rise(nn.Sequential):
    """A block that reads a level's own maps beside the enlarged maps of the level below."""

    @override
    def forward(self, levels: tuple[Tensor, Tensor]) -> Tensor:
        finer, coarser = levels
        enlarged = functional.interpolate(coarser, scale_factor=2.0)
        maps = torch.cat([finer, enlarged], dim=1)
        for layer in self:
            maps = layer(maps)
        return maps


class MaUNet(nn.Module):
    """Two convolutions a block, 5 x 5 on the first level and 3 x 3 below, then a 1 x 1 head.

    Three levels make the paper's ten convolutions.
    """

    def __init__(self, bands: int, classes: int, width: int, levels: int, dropout: float) -> None:
        super().__init__()
        widths = [width * 2**level for level in range(levels)]
        kernels = [5] + [3] * (levels - 1)
        self.down = nn.ModuleList(
            _block(*sizes, dropout)
            for sizes in zip([bands, *widths], widths, kernels, strict=False)
        )
        self.up = nn.ModuleList(
            _Rise(*_block(3 * widths[level], widths[level], kernels[level], dropout))
            for level in reversed(range(levels - 1))
        )
        self.head = nn.Conv2d(width, classes, 1)
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d) and layer.bias is not None:
                nn.init.xavier_uniform_(layer.weight)
                nn.init.zeros_(layer.bias)

    @override
    def forward(self, patches: Tensor) -> Tensor:
        skipped = []
        for level, block in enumerate(self.down):
            patches = block(functional.max_pool2d(patches, 2) if level else patches)
            skipped.append(patches)
        for block, finer in zip(self.up, skipped[-2::-1], strict=True):
            patches = block((finer, patches))
        logits: Tensor = self.head(patches)
        return logits


def folded(trained: nn.Module) -> nn.Module:
    """A copy of a trained `MaUNet` that computes the same with a fifth less work."""
    network = copy.deepcopy(trained).eval()
    assert isinstance(network, MaUNet)
    for block in [each for each in network.modules() if isinstance(each, nn.Sequential)]:
        for index, (layer, after) in enumerate(pairwise(list(block))):
            if isinstance(layer, nn.Conv2d) and isinstance(after, nn.BatchNorm2d):
                block[index], block[index + 1] = fuse_conv_bn_eval(layer, after), nn.Identity()
    for index, (first, *rest) in enumerate([list(each.children()) for each in network.up]):
        assert isinstance(first, nn.Conv2d)
        network.up[index] = nn.Sequential(_FoldedJoin(first), *rest)
    return network


class _FoldedJoin(nn.Module):
    """The first convolution of a `_Rise`, without enlarging or concatenating.

    Enlarging repeats each value, so the weights that meet the same value can be summed beforehand.
    That leaves a transposed convolution, with 9 products in place of 25, or 4 in place of 9.
    """

    def __init__(self, convolution: nn.Conv2d) -> None:
        super().__init__()
        weight, width = convolution.weight.detach(), convolution.out_channels
        flipped = weight[:, width:].flip(2, 3).transpose(0, 1)
        summed = functional.avg_pool2d(flipped, 2, stride=1, padding=1, divisor_override=1)
        self.padding = weight.shape[-1] // 2
        self.for_finer = nn.Conv2d(width, width, weight.shape[-1], padding=self.padding)
        self.for_finer.weight = nn.Parameter(weight[:, :width])
        self.for_finer.bias = convolution.bias
        self.for_coarser = nn.Parameter(summed.contiguous(memory_format=torch.channels_last))

    @override
    def forward(self, levels: tuple[Tensor, Tensor]) -> Tensor:
        finer, coarser = levels
        risen = functional.conv_transpose2d(
            coarser, self.for_coarser, stride=2, padding=self.padding
        )
        return risen.add_(self.for_finer(finer))
