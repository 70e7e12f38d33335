"""The contracts over USBTMC, where whole messages take the place of a byte stream."""

from functools import partial
from pathlib import Path

import pytest
import pyvisa

from tests.drivers import contracts

LIBRARY = f"{Path(__file__).with_name('usb_instruments.yaml')}@sim"
LED = "USB0::0x1313::0x80C8::M00000001::INSTR"


class TestLed(contracts.AutomaticShutterContract):
    @pytest.fixture
    def connect(self, lab):
        return partial(lab.connect, "shutter", "scpi-led", port=LED, visa_library=LIBRARY)

    @pytest.fixture
    def is_lit(self):
        manager = pyvisa.ResourceManager(LIBRARY)
        with manager.open_resource(LED, read_termination="\n", write_termination="\n") as led:
            yield lambda: led.query("OUTPUT1:STATE?") == "ON"


class TestCornerstone(contracts.FilterContract):
    @pytest.fixture
    def connect(self, lab):
        port = {"port": "USB0::0x1FDE::0x0014::0001::INSTR", "visa_library": LIBRARY}
        return partial(
            lab.connect, "filter", "cornerstone", model="260B", range_nm=(400, 1000), **port
        )
