import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from hsiscope.learning.networks import winograd
from hsiscope.learning.networks.halicek import halicek_network
from hsiscope.learning.networks.ma_unet import MaUNet, folded
from hsiscope.learning.networks.winograd import WinogradConvolution, with_winograd
from hsiscope.learning.recipes import recipe_named


@pytest.fixture(autouse=True)
def for_small_maps_too(monkeypatch):
    monkeypatch.setattr(winograd, "_FEWEST_VALUES", 0)
    monkeypatch.setattr(winograd, "_VALUES_AT_ONCE", 20_000)


@given(
    kernel=st.integers(3, 9),
    is_padded=st.booleans(),
    taps=st.none() | st.integers(1, 4),
    batch=st.integers(1, 3),
    beyond=st.tuples(st.integers(0, 5), st.integers(0, 30), st.integers(0, 30)),
)
def test_any_shape_is_convolved_as_torch_does_it(kernel, is_padded, taps, batch, beyond):
    torch.manual_seed(0)
    pad, sides = is_padded * (kernel // 2), (kernel + beyond[1], kernel + beyond[2])
    if taps:
        plain = nn.Conv3d(3, 4, (taps, kernel, kernel), padding=(0, pad, pad))
        sides = (taps + beyond[0], *sides)
    else:
        plain = nn.Conv2d(3, 4, kernel, padding=pad)
    maps = torch.randn(batch, 3, *sides, dtype=torch.double)
    with torch.no_grad():
        torch.testing.assert_close(WinogradConvolution(plain.double())(maps), plain(maps))


@pytest.mark.parametrize("name", ["ma-unet", "halicek-3d", "halicek-inception"])
def test_a_papers_network_gives_the_same_in_float32_and_is_left_as_it_was(name):
    torch.manual_seed(0)
    if name == "ma-unet":
        network, patches = folded(MaUNet(91, 3, 32, 3, 0.15)), torch.rand(1, 91, 32, 32)
    else:
        filters = (32,) * 3 if "3d" in name else (128, 128, 32, 128)
        network = halicek_network(recipe_named(name, filters=filters, patch_cells=13), 30, 2).eval()
        patches = torch.rand(2, 30, 13, 13)
    names = list(network.state_dict())
    quick = with_winograd(network)
    assert any(isinstance(each, WinogradConvolution) for each in quick.modules())
    assert list(network.state_dict()) == names
    with torch.no_grad():
        torch.testing.assert_close(quick(patches), network(patches), atol=1e-3, rtol=0)
