import json
import os
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from hsiscope_resources import DEMO_MODEL
from installer import bootstrap
from installer.check_bundle import check_window


def test_missing_libraries_are_named_with_their_packages(monkeypatch):
    report = (
        "\tlibEGL.so.1 => not found\n\tlibc.so.6 => /lib/libc.so.6 (0x7f)\n"
        "\tlibxcb-cursor.so.0 => not found\n\tlibxkbcommon-x11.so.0 => not found\n"
        "\tlibglib-2.0.so.0 => not found\n\tlibdbus-1.so.3 => not found\n\tlibEGL.so.1 => not found"
    )
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setattr(subprocess, "run", lambda *_, **__: SimpleNamespace(stdout=report))
    monkeypatch.setattr(bootstrap.shutil, "which", lambda name: name != "dnf")
    monkeypatch.setattr(bootstrap, "install", lambda extra: None)
    with pytest.raises(SystemExit) as stopped:
        bootstrap.main(["run"])
    assert str(stopped.value).endswith(
        "sudo apt-get install libdbus-1-3 libegl1 libglib2.0-0 libxcb-cursor0 libxkbcommon-x11-0"
    )


def test_every_dependency_is_pinned_to_a_version_that_it_allows():
    project = tomllib.loads((bootstrap.ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    pinned = (line.split("==") for line in bootstrap.PINS.read_text().splitlines()[1:])
    pins = {canonicalize_name(name): version for name, version in pinned}
    for group in (project["dependencies"], *project["optional-dependencies"].values()):
        for wanted in map(Requirement, group):
            if wanted.name != "hsiscope":
                assert pins[canonicalize_name(wanted.name)] in wanted.specifier, wanted


def test_the_wheel_scans_outside_the_checkout(tmp_path):
    pip = [sys.executable, "-m", "pip", "--quiet"]
    offline = ["--no-deps", "--no-index", "--no-build-isolation"]
    subprocess.run([*pip, "wheel", *offline, "-w", tmp_path, bootstrap.ROOT], check=True)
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
