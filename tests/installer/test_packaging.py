import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from hsiscope_resources import DEMO_MODEL
from installer.check_bundle import check_window
from installer.uv import ROOT


def test_the_wheel_scans_outside_the_checkout(tmp_path):
    pip = [sys.executable, "-m", "pip", "--quiet"]
    offline = ["--no-deps", "--no-index", "--no-build-isolation"]
    subprocess.run([*pip, "wheel", *offline, "-w", tmp_path, ROOT], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        tops = {name.split("/")[0] for name in archive.namelist() if "dist-info" not in name}
        archive.extractall(site := tmp_path / "site")
    assert tops == {"hsiscope", "hsiscope_drivers", "hsiscope_resources"}

    (tmp_path / "small.toml").write_text("binning = 8\nreference_frames = 1")
    script = (
        "import hsiscope_drivers, hsiscope_resources, hsiscope.cli.main as cli\n"
        "assert all('site' in m.__file__ for m in (hsiscope_drivers, hsiscope_resources, cli))\n"
        "cli.main()"
    )
    arguments = "scan --study s --patient a --specimen b --protocol small.toml --json --rig"
    rig = site / "hsiscope_resources" / "rigs" / "instant.toml"
    done = subprocess.run(
        [sys.executable, "-c", script, *arguments.split(), rig],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": str(site)},
        stdout=subprocess.PIPE,
        check=True,
    )
    assert json.loads(done.stdout)["prediction"].endswith(".labels.tif")


def test_the_bundles_check_sees_the_window_load_its_model_or_fail_to_open(capsys):
    program = Path(sys.executable).with_name("hsiscope")
    check_window(program, dict(os.environ), DEMO_MODEL)
    assert "loads the demo model" in capsys.readouterr().out
    with pytest.raises(SystemExit, match="did not open"):
        check_window(Path(sys.executable), {**os.environ, "PYTHONHOME": "absent"}, DEMO_MODEL)
