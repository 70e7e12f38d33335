import os
import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from hsiscope.acquisition.protocol import Protocol
from hsiscope.acquisition.rig import Rig
from hsiscope.acquisition.runner import SweepRunner
from hsiscope.study.study import Study
from hsiscope.workflows.scans.simulating import simulate_study
from tests.bench import FEW_BANDS, rig_with
from tests.steady_time import keep_time_by_emulators

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


def pytest_configure(config):
    """Make a warning as fatal in the workers and commands that tests start as in the tests."""
    os.environ["PYTHONWARNINGS"] = ",".join(config.getini("filterwarnings"))


@pytest.fixture(scope="session")
def shared_data():
    """Real files from other labs, which are kept beside the checkout and not in it."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip(f"the sample data is not at {folder}")
    return folder


@pytest.fixture(autouse=True)
def private_home(tmp_path_factory, monkeypatch):
    """Keep settings, logs and the default study away from the user's own."""
    monkeypatch.setenv("HSISCOPE_HOME", str(tmp_path_factory.mktemp("home")))


@pytest.fixture(scope="session")
def _phantom_study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("phantoms") / "study"
    simulate_study(folder, patients=2, seed=77, protocol=Protocol(binning=4, reference_frames=1))
    return folder


@pytest.fixture
def phantom_study(_phantom_study, tmp_path):
    """A study of this test's own: two phantom patients' labelled pieces, at 100 µm a pixel."""
    return Study(shutil.copytree(_phantom_study, tmp_path / "phantoms"))


@pytest.fixture
def study(tmp_path):
    return Study.open_or_create(tmp_path / "study")


@pytest.fixture(autouse=True)
def steady_time(monkeypatch):
    keep_time_by_emulators(monkeypatch)


@pytest.fixture
def connect():
    """Makes a sweep runner on a rig of `rig_with(**changes)`. `runner.rig.asked` lists prompts."""
    with ExitStack() as rigs:

        def connect(protocol=FEW_BANDS, cancel=None, **changes):
            asked = []
            rig = rigs.enter_context(Rig(rig_with(**changes), asked.append))
            rig.asked = asked
            return SweepRunner(rig, protocol, cancel)

        yield connect
