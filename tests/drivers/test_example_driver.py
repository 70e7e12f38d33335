"""The example driver, installed as a package of its own and found by entry point."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from hsiscope_drivers.emulators.base import Emulator
from tests.drivers import contracts
from tests.drivers.rigs import Instrument

EXAMPLE = Path(__file__).parents[2] / "examples" / "driver-package"


@dataclass(kw_only=True, eq=False)
class RelayEmulator(Emulator):
    terminator: str = "\n"
    is_open: bool = True

    def _answer(self, command):
        if command == "ID?":
            return "RELAY 0001\n"
        self.is_open = command == "SET 1"
        return f"{self.is_open:d}\n"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    options = ["--no-deps", "--no-build-isolation", "--no-index", "--disable-pip-version-check"]
    pip = [sys.executable, "-m", "pip", "install", "--no-cache-dir", *options]
    subprocess.run([*pip, "--target", folder, EXAMPLE], check=True)
    return folder


class TestRelay(contracts.AutomaticShutterContract):
    @pytest.fixture
    def served(self, lab, installed, monkeypatch):
        monkeypatch.syspath_prepend(installed)
        return lab.serve(Instrument("shutter", "relay", RelayEmulator))

    @pytest.fixture
    def connect(self, served):
        return served.connect

    @pytest.fixture
    def is_lit(self, served):
        return lambda: served.emulator.is_open
