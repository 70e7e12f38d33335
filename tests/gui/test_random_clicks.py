"""For the long form: CLICK_SECONDS=600 CLICK_SEED=7 pytest tests/gui/test_random_clicks.py"""

import os
import sys

import numpy as np
import pytest

from hsiscope.study.study import Study
from hsiscope_resources import DEMO_MODEL
from tests.bench import SMALL_SWEEP, rig_with
from tests.gui.clicker import Clicker

SECONDS = float(os.environ.get("CLICK_SECONDS", 0))


@pytest.mark.timeout(SECONDS + 240)
def test_random_clicks_break_nothing(user, phantom_study, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save(tmp_path / "cube.npy", np.random.default_rng(0).random((40, 50, 11), np.float32))
    (tmp_path / "junk.txt").write_text("not what any dialog wants")
    scans = phantom_study.scans()
    inputs = [phantom_study.folder, scans[2].path, scans[2].labels, DEMO_MODEL]
    inputs += [tmp_path / "cube.npy", tmp_path / "junk.txt"]
    window = user.launch(scans[2].path, rig_with(), SMALL_SWEEP)
    clicker = Clicker(window, int(os.environ.get("CLICK_SEED", 1)), inputs, tmp_path)
    faults, report = [], window.session.failed
    report.connect(lambda text: "unexpected" in text and faults.append((text, [*clicker.trail])))
    monkeypatch.setattr(sys, "excepthook", lambda _, error, __: window.session.report(error))

    clicker.run(seconds=SECONDS, acts=None if SECONDS else 300)
    window.close_now()

    print(f"{clicker.acts} acts")
    assert faults == []
    assert all(each.path.exists() for each in Study(phantom_study.folder).scans())
