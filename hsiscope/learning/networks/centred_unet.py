"""A narrow U-Net that reads each map against the rest of the specimen."""

from itertools import pairwise
from typing import override

import torch
from torch import Tensor, nn
from torch.nn import functional

from hsiscope.learning.networks.context_unet import halved, smoothed

_HIDDEN = 64


def _block(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, padding=1), nn.ReLU(inplace=True))


class CentredUNet(nn.Module):
    """Its convolutions see each map less its mean over the tissue in view, so a patient's offset
    cannot reach them.

    The means themselves, and how they differ from the patient's normal tissue, enter beside a
    summary of the whole specimen. Those of the last `textures` maps do not, for they would say who
    the patient is. It corrects a linear classifier of the smoothed maps, `direct`, so that even a
    few steps give a usable model.
    """

    def __init__(self, maps: int, classes: int, width: int, levels: int, textures: int) -> None:
        super().__init__()
        widths = [width * min(2 + level, 4) // 2 for level in range(levels)]
        self._discriminants = maps - textures
        self._shifts = [classes, *widths]
        facts = 2 * self._discriminants + 1
        self.down = nn.ModuleList(_block(*pair) for pair in pairwise([maps + 1, *widths]))
        self.whole = nn.Sequential(
            nn.Linear(facts + 2 * widths[-1], _HIDDEN),
            nn.ReLU(),
            nn.Linear(_HIDDEN, sum(self._shifts)),
        )
        self.up = nn.ModuleList(_block(each, each) for each in widths)
        self.narrow = nn.ModuleList(
            nn.Conv2d(wide, narrow, 1, bias=False) if wide > narrow else nn.Identity()
            for narrow, wide in pairwise(widths)
        )
        self.head = nn.Conv2d(width, classes, 1)
        nn.init.normal_(self.head.weight, std=0.02)
        self.direct = nn.Linear(maps, classes)
        self.level = nn.Linear(facts, classes, bias=False)
        nn.init.zeros_(self.level.weight)

    @override
    def forward(self, maps: Tensor, usable: Tensor, normal: Tensor, has_normal: Tensor) -> Tensor:
        """As `ContextUNet.forward`."""
        with torch.autocast(maps.device.type, enabled=False):
            means, has_normal = _mean(maps, usable), has_normal[:, None]
            told = [each[:, : self._discriminants] for each in (means, means - normal)]
            facts = torch.cat([told[0], told[1] * has_normal, has_normal], 1)
            direct = smoothed(self.direct(maps.movedim(1, 3)).movedim(3, 1), usable)
            direct = direct + self.level(facts)[:, :, None, None]
        merged = torch.cat([(maps - means[:, :, None, None]) * usable, usable], 1)
        merged, skipped = merged.contiguous(memory_format=torch.channels_last), []
        for level, block in enumerate(self.down):
            if level:
                skipped.append(merged)
                merged, usable = halved(merged), halved(usable)
            merged = block(merged)
        summary = torch.cat([facts, _mean(merged, usable), (merged * usable).amax((2, 3))], 1)
        class_shift, *shifts = self.whole(summary)[:, :, None, None].split(self._shifts, 1)
        merged = merged + shifts[-1]
        merged = merged + self.up[-1](merged)
        for level, finer in reversed(list(enumerate(skipped))):
            merged = self.narrow[level](merged) + shifts[level]
            merged = functional.interpolate(merged, scale_factor=2.0, mode="bilinear")
            merged = merged[..., : finer.shape[-2], : finer.shape[-1]]
            merged = merged + self.up[level](merged + finer)
        logits: Tensor = self.head(merged) + class_shift + direct
        return logits


def _mean(planes: Tensor, usable: Tensor) -> Tensor:
    return (planes * usable).sum((2, 3)) / (usable.sum((2, 3)) + 1e-3)
