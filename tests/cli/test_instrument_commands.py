import json
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tifffile

from hsiscope.acquisition.protocol import write_protocol
from hsiscope.acquisition.rig_settings import read_rig, write_rig
from hsiscope.cli.main import main
from hsiscope.formats.prediction_files import read_prediction
from hsiscope.study.study import Study
from tests.bench import SMALL_SWEEP, rig_with
from tests.drivers.rigs import DEMO_CAMERA

COMMAND = [sys.executable, "-m", "hsiscope"]
SCAN = "scan --study study --patient P1 --specimen S1 --rig rig.toml --protocol small.toml"


@pytest.fixture
def run(tmp_path, monkeypatch, capfd):
    """In this process, which saves loading torch for every command."""
    write_rig(rig_with(), tmp_path / "rig.toml")
    write_protocol(SMALL_SWEEP, tmp_path / "small.toml")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("hsiscope.cli.main.ENDING_SIGNALS", [])

    def run(line, typed="", fails=False):
        (tmp_path / "keys").write_text(typed)
        monkeypatch.setattr(sys, "argv", ["hsiscope", *line.split()])
        with (tmp_path / "keys").open() as keys:
            monkeypatch.setattr(sys, "stdin", keys)
            with pytest.raises(SystemExit) as ended:
                main()
        out, err = capfd.readouterr()
        assert bool(ended.value.code) == fails, (ended.value.code, err)
        return json.loads(out) if "--json" in line else f"{out}{err}{ended.value.code}"

    return run


def test_scan_takes_references_and_gives_an_overlay_on_the_simulator(run, tmp_path):
    result = run(SCAN + " --json")
    assert tifffile.imread(result["scan"]).shape == (91, 176, 176)
    assert result["sweep_s"] > 55 * 0.05 + 36 * 0.15
    assert result["overlay_s"] > 0
    assert set(np.unique(tifffile.imread(result["prediction"]))) <= {0, 1, 2, 3}
    assert Study(tmp_path / "study").scans()[0].path == Path(result["scan"])


def test_a_chosen_model_is_checked_before_anything_is_swept(run, tmp_path):
    message = run(SCAN + " --model demo --wavelengths 500:700:5", fails=True)
    assert "needs wavelengths from 450 to 900 nm" in message
    assert not (tmp_path / "study").exists()


def test_a_rig_with_no_stage_needs_references_or_an_explicitly_uncalibrated_sweep(run, tmp_path):
    camera = {"driver": "micromanager", **DEMO_CAMERA}
    rig = rig_with(virtual_clock=False, camera=camera, filter={"driver": "emulated-varispec"})
    write_rig(rig, tmp_path / "rig.toml", overwrite=True)
    sweep = " --wavelengths 500:520:10 --exposure-ms 5"
    assert "Run `hsiscope references`" in run(SCAN + sweep, fails=True)
    references = "references --study study --rig rig.toml" + sweep
    assert "nobody confirmed: Put the white tile" in run(references, fails=True)
    assert "capture the references again" in run(references, typed="\n", fails=True)
    result = run(SCAN + sweep + " --uncalibrated --json")
    about = run(f"info {result['scan']} --json")
    assert (about["kind"], about["wavelengths_nm"]) == ("stored", [500, 510, 520])
    assert about["simulated"]


def test_references_are_captured_once_for_later_scans(run, tmp_path):
    pair = run(
        "references --study study --rig rig.toml --protocol small.toml --wavelengths 500,600 --json"
    )
    assert tifffile.imread(pair["white"]).min() > 10 * tifffile.imread(pair["dark"]).mean()
    assert "no overlay from the demo model" in run(SCAN + " --wavelengths 500,600")
    assert len(Study(tmp_path / "study").references()) == 1


def test_a_model_that_does_not_fit_the_rig_names_no_option_that_scan_lacks(run, tmp_path):
    line = f"{SCAN} --model demo --uncalibrated --exposure-ms 5"
    assert run(line, fails=True).strip().endswith("holds values as stored.")
    write_rig(rig_with(pixel_size_um=None), tmp_path / "rig.toml", overwrite=True)
    assert "hsiscope calibrate pixel-size" in run(line, fails=True)


def test_doctor_tests_every_device_and_saves_only_a_rig_that_works(run, tmp_path):
    devices = "doctor --camera simulator,readout_ms=5 --shutter emulated-sc10 --save new.toml"
    report = run(f"{devices} --filter kurios,port={tmp_path / 'none'} --json", fails=True)
    assert [each["ok"] for each in report["devices"]] == [True, False, True]
    assert not (tmp_path / "new.toml").exists()
    assert "covers 650–1100 nm" in run(f"{devices} --filter emulated-varispec,head=near-infrared")
    assert read_rig(tmp_path / "new.toml").camera.readout_ms == 5
    assert "already exists" in run(f"{devices} --filter simulator", fails=True)


def test_calibrate_changes_the_rig_file_only_when_told_to(run, tmp_path):
    line = "calibrate pixel-size --rig rig.toml --tick-mm 0.5 --json"
    assert run(line)["pixel_size_um"] == pytest.approx(12.5, rel=0.002)
    assert read_rig(tmp_path / "rig.toml").pixel_size_um == 25
    assert (
        run(line + " --overwrite")["pixel_size_um"] == read_rig(tmp_path / "rig.toml").pixel_size_um
    )


def test_simulate_is_repeatable_and_never_adds_a_patient_twice(run, tmp_path):
    (tmp_path / "few.toml").write_text('wavelengths_nm = "500:700:100"\nbinning = 8')
    line = "--patients 1 --seed 4 --protocol few.toml"
    first, second = (run(f"simulate {name} {line} --json")["scans"] for name in "ab")
    assert [each["specimen"] for each in first] == ["tumor", "normal", "margin"]
    for one, other in zip(first, second, strict=True):
        np.testing.assert_array_equal(tifffile.imread(one["scan"]), tifffile.imread(other["scan"]))
    assert set(np.unique(tifffile.imread(first[2]["labels"]))) == {1, 2, 3}
    assert "already holds the patient" in run(f"simulate a {line}", fails=True)
    assert len(run(f"simulate a {line} --patients 2 --json")["scans"]) == 6


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_terminated_scan_is_sealed_and_listed_as_incomplete(run, tmp_path, name):
    rig = rig_with(virtual_clock=False, filter={"settling_ms": 300})
    write_rig(rig, tmp_path / "rig.toml", overwrite=True)
    line = f"{SCAN} --uncalibrated --exposure-ms 1"
    with subprocess.Popen(
        [*COMMAND, *line.split()], cwd=tmp_path, stderr=subprocess.PIPE
    ) as process:
        assert process.stderr.readline().startswith(b"Scanning")
        process.send_signal(getattr(signal, name))
        assert process.stderr.read().endswith(b"bands were kept as an incomplete scan.\n")
    (scan,) = Study(tmp_path / "study").scans()
    assert process.returncode != 0
    assert 1 <= scan.bands < 91


def test_help_and_info_load_neither_qt_nor_torch(tmp_path):
    np.save(tmp_path / "cube.npy", np.zeros((2, 3, 4)))
    for arguments in (["--help"], ["info", tmp_path / "cube.npy"]):
        command = [sys.executable, "-X", "importtime", "-m", "hsiscope", *arguments]
        imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        assert "typer" in imports
        assert not {"torch", "PySide6", "scipy", "sklearn"} & set(imports.split())


def test_own_normal_must_be_the_same_patients(run):
    normal = run(SCAN.replace("S1", "normal") + " --json")["scan"]
    assert "from the patient P1, not P2" in run(
        f"{SCAN} --patient P2 --normal {normal}", fails=True
    )
    prediction = read_prediction(Path(run(f"{SCAN} --normal {normal} --json")["prediction"]))
    assert prediction.own_normal
    assert Path(normal).name == f"{prediction.normal_scan}.ome.tif"


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_an_interruption_at_a_prompt_ends_the_command_with_a_warning(run, tmp_path):
    rig = rig_with(virtual_clock=False, shutter={"driver": "manual"})
    write_rig(rig, tmp_path / "rig.toml", overwrite=True)
    command = [*COMMAND, *SCAN.split(), "--uncalibrated", "--exposure-ms", "1"]
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=tmp_path, **pipes) as process:
        assert any(b"Uncover" in line for line in process.stderr)
        process.send_signal(signal.SIGTERM)
        assert process.stderr.read().endswith(b"The shutter may still be open.\n")
    assert process.returncode == 1
