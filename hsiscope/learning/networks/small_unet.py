"""A three-level U-Net, small enough to train and run on a laptop's processor."""

import torch
from torch import Tensor, nn
from torch.nn import functional


def _block(inputs: int, outputs: int, kernel: int = 3) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class SmallUNet(nn.Module):
    """(batch, component, row, col) of any size to (batch, class, row, col) logits.

    It opens with two per-cell layers, so that spectra are mixed before any neighbours are.
    """

    def __init__(self, components: int, classes: int, width: int) -> None:
        super().__init__()
        self.spectral = nn.Sequential(_block(components, 2 * width, 1), _block(2 * width, width, 1))
        self.down = nn.ModuleList([_block(width, width), _block(width, 2 * width)])
        self.up = nn.ModuleList([_block(3 * width, width), _block(2 * width, width)])
        self.head = nn.Sequential(nn.Dropout2d(0.1), nn.Conv2d(width, classes, 1))

    def forward(self, planes: Tensor) -> Tensor:
        levels = [self.spectral(planes)]
        for block in self.down:
            levels.append(block(functional.avg_pool2d(levels[-1], 2, ceil_mode=True)))
        merged = levels.pop()
        for block in self.up:
            finer = levels.pop()
            enlarged = functional.interpolate(merged, scale_factor=2.0, mode="bilinear")
            enlarged = enlarged[..., : finer.shape[-2], : finer.shape[-1]]
            merged = block(torch.cat([finer, enlarged], dim=1))
        logits: Tensor = self.head(merged)
        return logits
