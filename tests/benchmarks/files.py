"""Opening, calibrating and exporting beside Spectral Python, and a cube ten times the size.

python -m tests.benchmarks.files [--tenfold] [bsq|bil|bip]
"""

import multiprocessing
import sys
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import spectral

from hsiscope.core.threads import keep_blas_single_threaded, single_threaded_blas
from hsiscope.spectra.picture import pseudo_rgb
from hsiscope.workflows.files.exporting import export_cube
from hsiscope.workflows.files.opening import OpenOptions, open_file
from hsiscope.workflows.files.viewing import load_for_viewing

BANDS, ROWS, COLS = 91, 1040, 1392
AXES = {"bsq": (0, 1, 2), "bil": (1, 0, 2), "bip": (1, 2, 0)}


def write_counts(header, level, interleave, rows):
    """Noisy counts, written without hsiscope. They are marked simulated, for the demo model."""
    tile = np.random.default_rng(level).integers(level, level * 1.2, (BANDS, 104, COLS), np.uint16)
    tile = tile.transpose(AXES[interleave])
    with header.with_suffix(".img").open("wb") as file:
        for part in tile if interleave == "bsq" else [tile]:
            data = part.tobytes()
            for _ in range(max(rows // 104, 1)):
                file.write(data)
    header.write_text(
        f"ENVI\nsamples = {COLS}\nlines = {rows}\nbands = {BANDS}\ndata type = 12\nbyte order = 0\n"
        f"interleave = {interleave}\nwavelength units = nm\nhsiscope simulated = True\n"
        f"wavelength = {{{', '.join(map(str, range(450, 901, 5)))}}}\n"
    )
    return header


def write_capture(folder, interleave, rows):
    levels = {"raw": 9000, "dark": 500, "white": 30000}
    return [write_counts(folder / f"{n}.hdr", v, interleave, rows) for n, v in levels.items()]


def best_s(work, repeats=3):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def compare(folder, interleave):
    raw, dark, white = write_capture(folder, interleave, ROWS)

    def their_picture():
        spectral.get_rgb(spectral.open_image(str(raw)).load(), (36, 20, 2))

    def their_three_bands():
        spectral.get_rgb(spectral.open_image(str(raw)), (36, 20, 2))

    def their_export():
        counts, low, high = (
            np.asarray(spectral.open_image(str(p)).load()) for p in (raw, dark, white)
        )
        values = (counts - low) / (high - low)
        spectral.envi.save_image(str(folder / "out.hdr"), values, interleave="bsq", force=True)

    def our_export():
        export_cube(
            open_file(raw, OpenOptions(dark, white)), folder / "out.hdr", {}, overwrite=True
        )

    ours = best_s(lambda: pseudo_rgb(load_for_viewing(raw).opened.cube), 5)
    theirs, three = best_s(their_picture), best_s(their_three_bands)
    print(
        f"{interleave} to first picture: {ours:.3f} s; Spectral Python {theirs:.3f} s "
        f"({theirs / ours:.1f}x), or {three:.3f} s reading three bands only"
    )
    ours, theirs = best_s(our_export), best_s(their_export, 2)
    print(
        f"{interleave} calibrate and export: {ours:.2f} s, flushed to disk; Spectral Python "
        f"{theirs:.2f} s, not flushed ({theirs / ours:.1f}x)"
    )


def whole_job(raw, dark, white):
    """Seconds for each step, and the most memory allocated, which leaves out mapped files."""
    from hsiscope.workflows.models.assessing import DEMO, load_predictor

    peak, process = [0], psutil.Process()

    def watch():
        while True:
            memory = process.memory_info()
            peak[0] = max(peak[0], memory.rss - getattr(memory, "shared", 0))
            time.sleep(0.005)

    threading.Thread(target=watch, daemon=True).start()
    predictor, made = load_predictor(DEMO), []
    opened = open_file(raw, OpenOptions(dark, white, pixel_size_um=25))
    steps = {
        "picture": lambda: pseudo_rgb(opened.cube),
        "picture again": lambda: pseudo_rgb(opened.cube),
        "classify": lambda: made.append(predictor.predict(opened.cube)),
        "export": lambda: export_cube(
            opened, raw.with_name("out.ome.tif"), {"prediction": made[0].labels}, prediction=made[0]
        ),
    }
    seconds = {}
    for name, step in steps.items():
        start_s = time.process_time()
        seconds[name] = best_s(step, 1), time.process_time() - start_s
    return seconds, peak[0]


def scale(interleave):
    for times in (1, 10):
        spawning = multiprocessing.get_context("spawn")
        with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, spawning) as pool:
            files = write_capture(Path(folder), interleave, times * ROWS)
            seconds, peak = pool.submit(whole_job, *files).result()
        steps = ", ".join(f"{name} {s:.2f} s ({cpu:.1f} CPU)" for name, (s, cpu) in seconds.items())
        print(f"{interleave} x{times}: {steps}; at most {peak / 1e9:.2f} GB allocated")


if __name__ == "__main__":
    keep_blas_single_threaded()  # as in hsiscope's own processes
    for each in [name for name in AXES if name in sys.argv] or AXES:
        if "--tenfold" in sys.argv:
            scale(each)
        else:
            with tempfile.TemporaryDirectory() as scratch, single_threaded_blas():
                compare(Path(scratch), each)
