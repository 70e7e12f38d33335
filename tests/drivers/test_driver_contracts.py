"""The contracts, on the simulator and on every driver and transport."""

from functools import partial

import pytest

from hsiscope_drivers.simulator.bench import Bench
from tests.drivers import contracts
from tests.drivers.rigs import DEMO_CAMERA, FILTERS, ROUTES, SHUTTERS


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("name", FILTERS)
class TestFiltersOnPorts(contracts.FilterContract):
    @pytest.fixture
    def connect(self, lab, name, route):
        return lab.serve(name, route).connect


class TestFiltersOnTheBench(contracts.FilterContract):
    @pytest.fixture(
        params=[
            ("simulator", {}),
            ("emulated-varispec", {}),
            ("emulated-varispec", {"head": "near-infrared"}),
            ("emulated-kurios", {}),
            ("emulated-kurios", {"head": "near-infrared"}),
        ],
        ids=str,
    )
    def connect(self, lab, request):
        driver, settings = request.param
        return partial(lab.connect, "filter", driver, **settings)


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("name", SHUTTERS)
class TestShuttersOnPorts(contracts.AutomaticShutterContract):
    @pytest.fixture
    def served(self, lab, name, route):
        return lab.serve(name, route)

    @pytest.fixture
    def connect(self, served):
        return served.connect

    @pytest.fixture
    def is_lit(self, served):
        return lambda: served.emulator.is_open


class TestShuttersOnTheBench(contracts.AutomaticShutterContract):
    @pytest.fixture(params=["simulator", "emulated-sc10"])
    def connect(self, lab, request):
        return partial(lab.connect, "shutter", request.param)

    @pytest.fixture
    def is_lit(self, lab):
        return lambda: Bench.of(lab.context).is_lit


class TestMicroManagerShutter(contracts.AutomaticShutterContract):
    @pytest.fixture
    def connect(self, lab, demo_config):
        return partial(lab.connect, "shutter", "micromanager", config_file=demo_config)

    @pytest.fixture
    def is_lit(self, lab, demo_config):
        # The camera keeps the configuration loaded after the shutter has left.
        return lab.connect("camera", "micromanager", config_file=demo_config)._core.getShutterOpen


class TestManualShutter(contracts.ShutterContract):
    @pytest.fixture
    def connect(self, lab):
        return partial(lab.connect, "shutter", "manual")

    @pytest.fixture
    def is_lit(self, lab):
        return lambda: lab.instructions[-1].startswith("Uncover")


class TestSimulatedCamera(contracts.CameraContract):
    @pytest.fixture
    def connect(self, lab):
        def connect():
            camera = lab.connect("camera", "simulator")
            camera.place("white")
            return camera

        return connect


class TestDemoCamera(contracts.CameraContract):
    @pytest.fixture
    def connect(self, lab):
        return partial(lab.connect, "camera", "micromanager", **DEMO_CAMERA)
