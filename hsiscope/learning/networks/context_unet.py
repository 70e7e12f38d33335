"""A narrow U-Net that reads maps of a few discriminants."""

from typing import override

import torch
from torch import Tensor, nn
from torch.nn import functional

_KERNEL = (1.0, 2.0, 2.0, 2.0, 1.0)


def _block(inputs: int, outputs: int, kernel: int = 3) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class ContextUNet(nn.Module):
    """It sees each map as it is, and again relative to the patient's normal tissue if given.

    Its coarsest level also sees the mean over all the tissue in view. It corrects a linear
    classifier of the smoothed maps, `direct`, so that even a few steps give a usable model.
    """

    def __init__(self, maps: int, classes: int, width: int, levels: int) -> None:
        super().__init__()
        self.first = _block(2 * maps + 2, width, 1)
        self.down = nn.ModuleList(_block(width, width) for _ in range(levels))
        self.whole = nn.Sequential(
            nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width)
        )
        self.middle = _block(width, width)
        self.up = nn.ModuleList(_block(width, width) for _ in range(levels - 1))
        self.head = nn.Conv2d(width, classes, 1)
        nn.init.normal_(self.head.weight, std=0.02)
        self.direct = nn.Linear(maps, classes)

    @override
    def forward(self, maps: Tensor, usable: Tensor, normal: Tensor, has_normal: Tensor) -> Tensor:
        """Logits (batch, class, row, col), for any size.

        Args:
            maps: (batch, map, row, col).
            usable: (batch, 1, row, col), 1 where the maps mean something and otherwise 0.
            normal: (batch, map), the maps' means over known-normal tissue.
            has_normal: (batch,), 1 or 0.
        """
        with torch.autocast(maps.device.type, enabled=False):
            direct = smoothed(self.direct(maps.movedim(1, 3)).movedim(3, 1), usable)
        referred = usable * has_normal[:, None, None, None]
        inputs = [maps * usable, (maps - normal[:, :, None, None]) * referred, usable, referred]
        merged = self.first(torch.cat(inputs, 1).contiguous(memory_format=torch.channels_last))
        skipped = []
        for level, block in enumerate(self.down):
            if level:
                skipped.append(merged)
                merged, usable = (halved(each) for each in (merged, usable))
            merged = block(merged)
        mean = (merged * usable).sum((2, 3)) / (usable.sum((2, 3)) + 1e-3)
        merged = merged + self.whole(mean)[:, :, None, None]
        merged = merged + self.middle(merged)
        for block in self.up:
            finer = skipped.pop()
            merged = functional.interpolate(merged, scale_factor=2.0, mode="bilinear")
            merged = merged[..., : finer.shape[-2], : finer.shape[-1]]
            merged = merged + block(merged + finer)
        logits: Tensor = self.head(merged) + direct
        return logits


def smoothed(planes: Tensor, usable: Tensor) -> Tensor:
    """The mean over the usable cells nearby, or zero where there are none."""
    sums = torch.cat([planes * usable, usable], 1)
    kernel = sums.new_tensor(_KERNEL)
    kernel = torch.outer(kernel, kernel).expand(sums.shape[1], 1, -1, -1)
    sums = functional.conv2d(sums, kernel, padding=len(_KERNEL) // 2, groups=sums.shape[1])
    return sums[:, :-1] / (sums[:, -1:].detach() + 0.1)


def halved(image: Tensor) -> Tensor:
    return functional.avg_pool2d(image, 2, ceil_mode=True)
