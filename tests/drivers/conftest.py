from contextlib import ExitStack

import pytest

pytest.register_assert_rewrite("tests.drivers.contracts")

from tests.drivers.rigs import Lab  # noqa: E402


@pytest.fixture
def lab():
    with ExitStack() as cleanup:
        yield Lab(cleanup)


@pytest.fixture
def demo_config(tmp_path):
    """A Micro-Manager configuration that starts with its shutter open and auto-shutter on."""
    path = tmp_path / "demo.cfg"
    path.write_text(
        "Device,Camera,DemoCamera,DCam\n"
        "Device,Blade,DemoCamera,DShutter\n"
        "Property,Core,Initialize,1\n"
        "Property,Core,Camera,Camera\n"
        "Property,Core,Shutter,Blade\n"
        "Property,Core,AutoShutter,1\n"
        "Property,Camera,PixelType,16bit\n"
        "Property,Blade,State,1\n"
    )
    return str(path)
