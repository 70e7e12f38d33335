"""Which processor the networks run on, and at what precision."""

import os
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from hsiscope.core.errors import InputError
from hsiscope.learning.networks.winograd import with_winograd

_CHOICE = "HSISCOPE_DEVICE"
_GENERATOR = threading.Lock()


@cache
def device() -> torch.device:
    """A CUDA or Apple GPU if there is one. The variable HSISCOPE_DEVICE overrides the choice."""
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    usable = [*(name for name, is_present in present.items() if is_present), "cpu"]
    wanted = os.environ.get(_CHOICE) or usable[0]
    if wanted not in usable:
        raise InputError(f"{_CHOICE} is {wanted!r}, but this machine has {' and '.join(usable)}.")
    return torch.device(wanted)


@cache
def has_bfloat16() -> bool:
    """Whether the device computes in bfloat16 itself. Emulated, it is slower than float32."""
    if device().type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    is_native = getattr(torch.cpu, "_is_avx512_bf16_supported", bool)
    return device().type == "cpu" and bool(is_native())


def fast_precision(wanted: bool = True) -> torch.autocast:
    kind = "cuda" if device().type == "cuda" else "cpu"
    return torch.autocast(kind, torch.bfloat16, enabled=wanted and has_bfloat16())


def quickened(trained: nn.Module) -> nn.Module:
    """For predicting only. A GPU and bfloat16 have quicker convolutions of their own."""
    return with_winograd(trained) if device().type == "cpu" and not has_bfloat16() else trained


def cores() -> int:
    """How many networks can train at once."""
    return torch.get_num_threads() if device().type == "cpu" else 1


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """For drawing a network's first weights, which all threads take from one generator."""
    with _GENERATOR:
        torch.manual_seed(seed)
        yield


def reseed(generator: torch.Generator, rng: np.random.Generator) -> torch.Generator:
    return generator.manual_seed(int(rng.integers(2**31)))


@contextmanager
def one_thread() -> Iterator[None]:
    """For tiny networks. They gain little from more, and crawl when one thread has to wait for a
    busy core at every layer."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def on_device(array: NDArray[Any]) -> torch.Tensor:
    """Images (batch, channel, row, col) are laid out channels last, which convolves fastest."""
    tensor = torch.from_numpy(np.require(array, requirements=["C", "W"])).to(device())
    return tensor.contiguous(memory_format=torch.channels_last) if tensor.ndim == 4 else tensor


def to_array(tensor: torch.Tensor) -> NDArray[np.float32]:
    array: NDArray[np.float32] = tensor.detach().float().cpu().contiguous().numpy()
    return array


def place(network: nn.Module) -> None:
    network.to(device())
    for module in network.modules():
        if isinstance(module, nn.Conv2d | nn.Conv3d):
            layout = torch.channels_last if module.weight.ndim == 4 else torch.channels_last_3d
            module.weight.data = module.weight.data.contiguous(memory_format=layout)


def weights_of(network: nn.Module) -> dict[str, NDArray[Any]]:
    return {name: value.cpu().numpy().copy() for name, value in network.state_dict().items()}


def load_weights(network: nn.Module, arrays: Mapping[str, NDArray[Any]]) -> None:
    network.load_state_dict({name: torch.tensor(arrays[name]) for name in network.state_dict()})
