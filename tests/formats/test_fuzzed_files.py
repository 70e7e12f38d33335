"""Whatever is done to a file, reading it gives a result or one clear error."""

import os
import re
import time
from contextlib import suppress

import numpy as np
import pytest
import scipy.io
import tifffile

from hsiscope.acquisition.protocol import Protocol, read_protocol, write_protocol
from hsiscope.core.errors import HsiscopeError
from hsiscope.core.labels import STANDARD_CLASSES, LabelImage
from hsiscope.formats.label_image import read_labels, write_label_tiff
from hsiscope.formats.manifest import read_manifest
from hsiscope.formats.wavelength_file import read_wavelength_file
from hsiscope.workflows.files.exporting import export_cube
from hsiscope.workflows.files.opening import OpenOptions, open_file
from hsiscope.workflows.files.viewing import load_for_viewing
from tests.foreign_files import counts, write_envi, write_im3, write_tivita

ROUNDS = int(os.environ.get("HSISCOPE_FUZZ_ROUNDS", "100"))
LABELS = LabelImage((counts()[..., 0] % 4).astype(np.uint8), STANDARD_CLASSES)
WORDS = [
    b"0",
    b"-1",
    b"nan",
    b"inf",
    b"1e999",
    b"1e30",
    b"9" * 12,
    b"{",
    b"}",
    b",",
    b'"',
    b"\0",
    b"",
]


def mutated(data, random):
    data = bytearray(data)
    for _ in range(random.integers(1, 4)):
        at, word = random.integers(len(data) + 1), WORDS[random.integers(len(WORDS))]
        numbers = [found.span() for found in re.finditer(rb"[0-9.]+", data)]
        match random.integers(5):
            case 0:
                data[at : at + 1] = random.bytes(1)
            case 1:
                data[at : at + len(word)] = word
            case 2 if numbers:
                data[slice(*numbers[random.integers(len(numbers))])] = word
            case 3 if numbers:  # in place, which keeps a binary file's offsets right
                start, end = numbers[random.integers(len(numbers))]
                data[start:end] = word.ljust(end - start)[: end - start]
            case _:
                del data[at : at + random.integers(1, 60)]
    return data


def view(path):
    shown = load_for_viewing(path)
    assert shown.opened.cube.read().shape == shown.opened.cube.shape


def envi(folder):
    fields = {
        "bbl": "{1,1,0,1,1}",
        "data_ignore_value": 3,
        "reflectance_scale_factor": 10,
        "tint": 4,
    }
    return write_envi(folder / "c.hdr", counts(), **fields)


def exported(name, raw=False):
    def make(folder):
        cube, dark, white = (write_envi(folder / f"{n}.hdr", counts(level=n)) for n in (9, 0, 500))
        opened = open_file(cube, OpenOptions(dark, white, pixel_size_um=25))
        export_cube(opened, folder / name, {"labels": LABELS}, raw=raw)
        return folder / name

    return make


def written(name, write):
    def make(folder):
        write(folder / name)
        return folder / name

    return make


CASES = {
    "envi": (envi, view),
    "envi classes": (lambda f: exported("e.hdr")(f).with_name("e.labels.hdr"), read_labels),
    "ome": (exported("e.ome.tif", raw=True), view),
    "imagej": (written("j.tif", lambda p: tifffile.imwrite(p, counts()[:2], imagej=True)), view),
    "matlab": (exported("e.mat"), view),
    "packed": (
        written(
            "p.mat", lambda p: scipy.io.savemat(p, {"s": {"c": counts()}}, do_compression=True)
        ),
        view,
    ),
    "im3": (lambda f: write_im3(f / "c.im3", counts((2, 2, 5))), view),
    "tivita": (lambda f: write_tivita(f / "a_SpecCube.dat", counts((1, 2, 2))), view),
    "npy": (written("c.npy", lambda p: np.save(p, counts((2, 2, 2)))), view),
    "labels": (written("l.tif", lambda p: write_label_tiff(p, LABELS, {})), read_labels),
    "wavelengths": (
        written("w.csv", lambda p: p.write_text("n;nm\n1;450,5\n2;455\n")),
        read_wavelength_file,
    ),
    "manifest": (
        written("m.csv", lambda p: p.write_text("patient,cube,labels\n1,a,b\n")),
        read_manifest,
    ),
    "protocol": (written("p.toml", lambda p: write_protocol(Protocol(), p)), read_protocol),
}


@pytest.mark.parametrize("name", CASES)
def test_a_damaged_file_gives_a_result_or_a_message(tmp_path, name):
    make, read = CASES[name]
    path, random = make(tmp_path), np.random.default_rng(7)
    read(path)
    whole = path.read_bytes()
    for _ in range(ROUNDS):
        path.write_bytes(mutated(whole, random))
        with suppress(HsiscopeError):
            read(path)


@pytest.mark.parametrize("filler", ["a", "=", "= {", "\n", " ", "a=\n", '"', "1,", "1 "])
def test_long_runs_of_one_thing_take_no_time(tmp_path, filler):
    (path := tmp_path / "c.hdr").write_text("ENVI\n" + filler * 100_000)
    start_s = time.process_time()
    for read in (view, read_wavelength_file, read_manifest):
        with pytest.raises(HsiscopeError):
            read(path)
    assert time.process_time() - start_s < 10  # a quadratic parser takes minutes
