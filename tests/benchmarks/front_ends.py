"""The main features through the API, the command line and the window, at three sizes.

python -m tests.benchmarks.front_ends [small|full|tenfold]

The cube is a phantom resection's reflectance in a 16-bit ENVI file. The tenfold one repeats it
down the rows, and needs 9 GB of disk. A command's time includes starting Python, and loading the
model.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import spectral
from scipy import ndimage

import hsiscope
from hsiscope.acquisition.devices import Phantom
from hsiscope_drivers.simulator.phantom import build_specimen
from tests.benchmarks.window import Watch

WAVELENGTHS_NM = range(450, 901, 5)
#: Every how many pixels are kept, and how many times the rows are repeated.
SIZES = {"small": (4, 1), "full": (1, 1), "tenfold": (1, 10)}


def write_cube(folder, step, repeats):
    specimen, rng = build_specimen(Phantom(424242, "resection")), np.random.default_rng(0)
    with (folder / "cube.img").open("wb") as file:
        for wavelength_nm in WAVELENGTHS_NM:
            plane = specimen.reflectance(wavelength_nm)[::step, ::step]
            plane = plane + np.sqrt(plane) * 0.01 / step * rng.standard_normal(plane.shape)
            file.write((plane.clip(0, 6) * 1e4).astype("<u2").tobytes() * repeats)
    fields = {
        "lines": len(plane) * repeats,
        "samples": plane.shape[1],
        "bands": 91,
        "data type": 12,
        "interleave": "bsq",
        "byte order": 0,
        "reflectance scale factor": 1e4,
        "wavelength": list(WAVELENGTHS_NM),
        "wavelength units": "nm",
        "hsiscope simulated": True,
        "hsiscope pixel size um": 25 * step,
    }
    spectral.envi.write_envi_header(folder / "cube.hdr", fields)
    return folder / "cube.hdr"


def timed(work):
    started_s = time.perf_counter()
    work()
    return time.perf_counter() - started_s


def command(*arguments):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "check": True}
    return timed(lambda: subprocess.run([sys.executable, "-m", "hsiscope", *arguments], **quiet))


def through_api(path, out, model):
    cube, kept = hsiscope.open_cube(path), []
    return {
        "picture": timed(lambda: hsiscope.colour_picture(cube)),
        "predict": timed(lambda: kept.append(model.predict(cube))),
        "margin": timed(lambda: hsiscope.margin(kept[0])),
        "export": timed(lambda: hsiscope.export(path, out / "x.ome.tif", overwrite=True)),
    }


def through_commands(path, out):
    return {
        "picture": command("export", path, out / "x.png"),
        "predict": command("predict", path, "--model", "demo", "--out", out),
        "margin": command("margin", out / "cube.labels.tif"),
        "export": command("export", path, out / "x.ome.tif", "--overwrite"),
    }


def through_window(path, out, window):
    from hsiscope.gui.margins.workspace import MarginsWorkspace
    from hsiscope.workflows.files.releasing import ExportOptions, export_shown

    session, watch, stalls_ms = window.session, Watch(), []

    def until(start, condition):
        seconds = timed(lambda: watch.until(condition, start))
        stalls_ms.append(watch.stall_ms)
        return seconds

    def export(progress):
        export_shown(session.shown, out / "x.ome.tif", ExportOptions(overwrite=True), progress)

    session.show(None)
    margins = window.workspace(MarginsWorkspace).state
    times_s = {
        "picture": until(
            lambda: window.files.open(path),
            lambda: session.shown and session.shown.picture is not None,
        ),
        "predict": until(
            window.model.assess_shown, lambda: window.viewer.image.overlay.image is not None
        ),
        "margin": until(lambda: window.turn_to(MarginsWorkspace), lambda: margins.sheet),
        "export": until(
            lambda: session.run_task("Exporting", export, id), lambda: not session.has_task
        ),
    }
    return times_s, dict(zip(times_s, stalls_ms, strict=True))


def baselines(path, out):
    """The usual scripts: Spectral Python for the cube, and SciPy for the distance."""

    def load():
        return spectral.open_image(str(path)).load()

    def distance():
        codes = spectral.open_image(str(path)).read_band(60) > 0.1
        return timed(lambda: ndimage.distance_transform_edt(ndimage.binary_fill_holes(codes)))

    return {
        "picture": timed(lambda: spectral.get_rgb(load(), (38, 20, 2))),
        "predict": timed(lambda: np.log(np.asarray(load()) + 0.01) @ np.ones((91, 3), np.float32)),
        "margin": distance(),
        "export": timed(
            lambda: spectral.envi.save_image(str(out / "b.hdr"), load(), interleave="bsq")
        ),
    }


def main(sizes, home):
    from hsiscope.gui.application import make_application
    from hsiscope.gui.main_window import MainWindow

    os.environ["HSISCOPE_HOME"] = home
    # A real window never imports torch. It is loaded before `make_application` calls `gc.freeze`,
    # so that a garbage collection over torch's objects is not timed as the window's stall.
    model = hsiscope.load_model("demo")
    make_application()
    window = MainWindow()
    window.show()
    Watch().until(lambda: window.model.card)
    print("| Size | Feature | API | Command | Window | Its longest stall | Baseline |")
    print("|---" * 7 + "|")
    for size in sizes:
        with tempfile.TemporaryDirectory() as scratch:
            out = Path(scratch)
            path = write_cube(out, *SIZES[size])
            api, commands = through_api(path, out, model), through_commands(path, out)
            in_window, stalls_ms = through_window(path, out, window)
            (out / "x.ome.tif").unlink()
            usual = baselines(path, out)
        for name in api:
            cells = [f"{each[name]:.2f} s" for each in (api, commands, in_window)]
            cells += [f"{stalls_ms[name]:.0f} ms", f"{usual[name]:.2f} s"]
            print(f"| {size} | {name} | {' | '.join(cells)} |", flush=True)
    window.close_now()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1:] or SIZES, folder)
