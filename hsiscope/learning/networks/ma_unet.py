"""The U-Net of Ma et al. 2021. Its figure is lost, so the widths are a reconstruction."""

import torch
from torch import Tensor, nn
from torch.nn import functional


def _block(inputs: int, outputs: int, kernel: int, dropout: float) -> nn.Sequential:
    layers: list[nn.Module] = []
    for channels in (inputs, outputs):
        convolution = nn.Conv2d(channels, outputs, kernel, padding=kernel // 2)
        layers += [convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers, nn.Dropout(dropout))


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
            _block(3 * widths[level], widths[level], kernels[level], dropout)
            for level in reversed(range(levels - 1))
        )
        self.head = nn.Conv2d(width, classes, 1)
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d) and layer.bias is not None:
                nn.init.xavier_uniform_(layer.weight)
                nn.init.zeros_(layer.bias)

    def forward(self, patches: Tensor) -> Tensor:
        skipped = []
        for level, block in enumerate(self.down):
            patches = block(functional.max_pool2d(patches, 2) if level else patches)
            skipped.append(patches)
        for block, finer in zip(self.up, skipped[-2::-1], strict=True):
            enlarged = functional.interpolate(patches, scale_factor=2.0)
            patches = block(torch.cat([finer, enlarged], dim=1))
        logits: Tensor = self.head(patches)
        return logits
