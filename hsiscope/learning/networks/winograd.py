"""Trained convolutions with fewer multiplications, for a processor that has only float32.

A tile's convolution is a product of polynomials. Winograd's method evaluates them at a few points,
multiplies there and interpolates back, and each of the three steps is a matrix product.
"""

import copy
from math import ceil
from typing import override

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

# With the point at infinity these make fourteen, which round ten times finer than bfloat16.
_POINTS = (0, 1, -1, 2, -2, 1 / 2, -1 / 2, 4 / 3, -3 / 4, -4 / 3, 3 / 4, 4, -1 / 4)
_KERNELS = range(3, 10)
_WIDEST_TILE = 8
# With narrower layers or smaller maps, the transforms cost more than they save.
_FEWEST_CHANNELS, _FEWEST_VALUES = 32, 100_000
# Enough for efficient products, and few enough to stay in the cache.
_VALUES_AT_ONCE = 2_000_000


def with_winograd(trained: nn.Module) -> nn.Module:
    """A copy that shares the weights and computes the same, but for rounding. It cannot train."""
    network = copy.deepcopy(trained, {id(each): each for each in trained.parameters()})
    for name, layer in list(network.named_modules()):
        if (
            isinstance(layer, nn.Conv2d | nn.Conv3d)
            and layer.kernel_size[-1] in _KERNELS
            and min(layer.in_channels, layer.out_channels) >= _FEWEST_CHANNELS
        ):
            network.set_submodule(name, WinogradConvolution(layer))
    return network


class WinogradConvolution(nn.Module):
    """For a kernel that is square in its last two axes, with a stride of 1. Zeros may pad those.

    Bands, in a 3-D convolution, are convolved the plain way.
    """

    def __init__(self, convolution: nn.Conv2d | nn.Conv3d) -> None:
        super().__init__()
        self._plain, self._weight = convolution, _with_bands(convolution.weight.detach())
        self._bias = torch.zeros(()) if convolution.bias is None else convolution.bias
        self._plans: dict[int, tuple[Tensor, Tensor, Tensor]] = {}

    @override
    def forward(self, maps: Tensor) -> Tensor:
        if maps.numel() < _FEWEST_VALUES:
            convolved: Tensor = self._plain(maps)
            return convolved
        outputs, _, taps, kernel, _ = self._weight.shape
        source = _with_bands(maps).permute(0, 3, 4, 2, 1)  # (batch, row, col, band, channel)
        batch, bands, pad = len(source), source.shape[3], int(self._plain.padding[-1])
        rows, cols = (size + 2 * pad - kernel + 1 for size in source.shape[1:3])
        tile = ceil(cols / ceil(cols / min(_WIDEST_TILE, len(_POINTS) + 2 - kernel)))
        below, beside = -rows % tile, -cols % tile
        source = functional.pad(source, (0, 0, 0, 0, pad, pad + beside, pad, pad + below))
        result = source.new_empty(batch, rows + below, cols + beside, bands - taps + 1, outputs)

        tiles, filled = _tiles(source, tile + kernel - 1, tile), _tiles(result, tile, tile)
        axis = 2 if batch > 1 else 3
        parts = ceil(tiles.numel() / _VALUES_AT_ONCE)
        for some, target in zip(tiles.chunk(parts, axis), filled.chunk(parts, axis), strict=True):
            torch.add(self._convolve(some, tile), self._bias, out=target)
        result = result[:, :rows, :cols].permute(0, 4, 3, 1, 2)
        return result if maps.ndim == 5 else result[:, :, 0]

    def _convolve(self, tiles: Tensor, side: int) -> Tensor:
        evaluate, weights, interpolate = self._plan(side)
        *_, bands, channels = tiles.shape
        values = _both_ways(evaluate, tiles).view(len(evaluate) ** 2, -1, channels)
        # With tiles end to end, each tap along the bands is a shift. What straddles two is cut off.
        products = values @ weights[0]
        for tap in range(1, len(weights)):
            products[:, :-tap].baddbmm_(values[:, tap:], weights[tap])
        products = products.view(*tiles.shape[:-1], -1)
        return _both_ways(interpolate, products)[..., : bands - len(weights) + 1, :]

    def _plan(self, side: int) -> tuple[Tensor, Tensor, Tensor]:
        """The matrix for tiles, the weights as (tap, point, in, out), and the matrix back."""
        if side not in self._plans:
            kernel = self._weight.shape[-1]
            points = side + kernel - 1
            of_tile, of_kernel, back = (_powers(points, each) for each in (points, kernel, side))
            weights = _both_ways(of_kernel, self._weight.double().permute(3, 4, 2, 1, 0))
            plan = (of_tile.inverse().T, weights.flatten(0, 1).transpose(0, 1), back.T)
            evaluate, weights, interpolate = (each.to(self._weight).contiguous() for each in plan)
            self._plans[side] = evaluate, weights, interpolate
        return self._plans[side]


def _with_bands(tensor: Tensor) -> Tensor:
    return tensor if tensor.ndim == 5 else tensor[:, :, None]


def _tiles(maps: Tensor, side: int, stride: int) -> Tensor:
    """A view as (row in tile, col in tile, batch, tile's row, tile's col, band, channel)."""
    return maps.unfold(1, side, stride).unfold(2, side, stride).movedim((-2, -1), (0, 1))


def _both_ways(matrix: Tensor, tiles: Tensor) -> Tensor:
    """The matrix applied along each of the first two axes."""
    side, new_side = len(tiles), len(matrix)
    along_rows = matrix @ tiles.reshape(side, -1)
    return (matrix @ along_rows.view(new_side, side, -1)).view(new_side, new_side, *tiles.shape[2:])


def _powers(points: int, terms: int) -> Tensor:
    """Evaluates a polynomial of so many terms. At infinity only the highest one counts."""
    finite = np.vander(_POINTS[: points - 1], terms, increasing=True)
    return torch.from_numpy(np.vstack([finite, np.eye(terms)[-1]]))
