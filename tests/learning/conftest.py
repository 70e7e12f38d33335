from dataclasses import dataclass
from pathlib import Path

import pytest

from hsiscope.learning import hardware
from hsiscope.workflows.models.assessing import DEMO, load_predictor
from hsiscope.workflows.scans.simulating import simulate_study
from tests.bench import SMALL_SWEEP
from tests.learning.toy import write_cohort


@pytest.fixture(autouse=True)
def one_thread():
    with hardware.one_thread():
        yield


@pytest.fixture(scope="session")
def toy_csv(tmp_path_factory):
    return write_cohort(tmp_path_factory.mktemp("toy"), patients=6)


@pytest.fixture(scope="session")
def demo():
    return load_predictor(DEMO)


@dataclass(frozen=True)
class Pieces:
    patient: str
    tumor: Path
    normal: Path
    margin: Path


@pytest.fixture(scope="session")
def phantoms(tmp_path_factory):
    """A small study of patients whom the demo model never saw, and each one's scans."""
    study = simulate_study(tmp_path_factory.mktemp("phantoms"), 4, seed=5, protocol=SMALL_SWEEP)
    scans = study.scans()
    return study, [
        Pieces(scans[first].subject.patient, *(each.path for each in scans[first : first + 3]))
        for first in range(0, len(scans), 3)
    ]
