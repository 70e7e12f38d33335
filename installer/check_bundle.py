"""Put a built application through the main job, with no Python for it to lean on."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

_KEPT_VARIABLES = ("SYSTEMROOT", "TEMP", "TMP", "USERNAME", "USERPROFILE", "HOME", "DISPLAY")
_WINDOW_WAIT_S = 120


def check_bundle(bundle: Path) -> None:
    program = bundle.resolve() / "hsiscope"
    (rigs,) = bundle.resolve().rglob("rigs")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        environment = {name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ}
        environment |= {"PATH": "", "HSISCOPE_HOME": scratch}
        if sys.platform == "linux" and "DISPLAY" not in environment:
            environment["QT_QPA_PLATFORM"] = "offscreen"

        def run(line: str, *paths: Path) -> Any:
            command: list[str | Path] = [program, *line.split(), *paths, "--json"]
            done = subprocess.run(
                command, cwd=folder, env=environment, capture_output=True, encoding="utf-8"
            )
            if done.returncode:
                sys.exit(f"The bundle failed at `hsiscope {line}`:\n{done.stdout}{done.stderr}")
            print(f"ok  hsiscope {line}")
            return json.loads(done.stdout)

        (folder / "small.toml").write_text("binning = 4\nreference_frames = 1\n")
        run("doctor --rig", rigs / "emulated.toml")
        sweep = "scan --study study --patient A --specimen B --protocol small.toml --rig"
        scan = Path(run(sweep, rigs / "instant.toml")["scan"])
        run("simulate phantoms --patients 3 --protocol small.toml")
        run("train phantoms --out model.safetensors --minutes 0.3")
        run("predict --model model.safetensors --out predicted", scan)
        run("report --out report", scan)
        run("export", scan, folder / "cube.ome.tif")
        if not list(folder.glob("predicted/*.labels.tif")) or not list(folder.rglob("*.pdf")):
            sys.exit("The bundle wrote no prediction or no report.")
        check_window(program, environment, rigs.with_name("demo.safetensors"))


def check_window(program: Path, environment: dict[str, str], demo_model: Path) -> None:
    """The window forgets the demo model's path, once the analysis process has loaded it."""
    preferences = Path(environment["HSISCOPE_HOME"], "window.ini")
    preferences.write_text(f'[General]\nmodel="{demo_model.as_posix()}"\n', "utf-8")
    deadline_s = time.monotonic() + _WINDOW_WAIT_S
    with subprocess.Popen([program], env=environment) as window:
        try:
            while demo_model.name in preferences.read_text("utf-8"):
                if window.poll() is not None or time.monotonic() > deadline_s:
                    sys.exit("The bundle's window did not open and load its model.")
                time.sleep(0.2)
        finally:
            window.terminate()
    print("ok  the window opens and loads the demo model")


if __name__ == "__main__":
    check_bundle(Path(sys.argv[1]))
