"""Files from other labs, against what independent readers found in them."""

import json

import numpy as np
import pytest

from hsiscope.core.errors import CalibrationError, InputError
from hsiscope.core.labels import parse_classes
from hsiscope.formats.envi_header import EnviHeader
from hsiscope.formats.label_image import read_labels
from hsiscope.workflows.files.opening import OpenOptions, open_file


@pytest.fixture
def expected(shared_data):
    return json.loads((shared_data / "expected.json").read_text())


def test_every_cube_gives_its_shape_wavelengths_and_probes(shared_data, expected):
    for each in expected["cubes"]:
        listed = shared_data / "indian-pines" / "wavelengths.csv"
        options = OpenOptions(wavelengths=str(listed) if "pines" in each["path"] else None)
        for name in {each["path"], each.get("data_file", each["path"])}:
            raw = open_file(shared_data / name, options).raw
            bands, rows, cols = raw.shape
            assert [rows, cols, bands] == each["shape"], name
            assert raw.stored.dtype.name == each["dtype"], name
            nm = raw.info.wavelengths_nm or [None]
            assert [nm[0], nm[-1]] == pytest.approx(
                [each["first_nm"], each["last_nm"]], abs=0.01
            ), name
            for row, col, band, value in each["probes"]:
                assert raw.stored[band, row, col] == value, name


def test_a_raw_capture_calibrates_from_its_folder_or_given_references(shared_data, expected):
    folder = shared_data / "corn-kernel-raw"
    given = OpenOptions(folder / "dark_reference_crop.raw", folder / "white_reference_crop.hdr")
    for opened in (open_file(folder), open_file(next(folder.glob("4*.hdr")), given)):
        values = opened.cube.read()
        for row, col, band, value in expected["calibration"]["probes"]:
            assert values[band, row, col] == pytest.approx(value, abs=1e-6)
        assert np.isnan(values).sum() == expected["calibration"]["voxels_with_white_not_above_dark"]


def test_references_of_another_camera_are_refused_with_both_sizes(shared_data):
    other = shared_data / "envi-vendors" / "headwall-nir"
    options = OpenOptions(other / "darkReference", other / "whiteReference")
    with pytest.raises(CalibrationError, match=r"1 x 320 pixels, 70 bands.*31 x 43 pixels, 580"):
        open_file(shared_data / "corn-kernel-raw", options)


def test_headers_without_data_give_their_declared_shapes(shared_data):
    shapes = {
        "helicoid_raw": (298, 253, 826),
        "hyspex_swir": (13, 384, 288),
        "resonon_pika.bip": (3, 3, 240),
        "pika_no_braces": (640, 640, 512),
        "trailing_comma": (120, 192, 128),
    }
    for name, shape in shapes.items():
        path = shared_data / "envi-headers-only" / f"{name}.hdr"
        header = EnviHeader.read(path)
        assert tuple(header.whole_number(key) for key in ("lines", "samples", "bands")) == shape
        assert len(header.numbers("wavelength")) == shape[2]
        with pytest.raises(InputError, match="data file is missing"):
            open_file(path)
    with pytest.raises(InputError, match="ESRI"):
        open_file(shared_data / "envi-headers-only" / "esri_style.hdr")


def test_label_maps_give_their_counts(shared_data, expected):
    many = parse_classes(",".join(f"{code}=crop {code}" for code in range(1, 17)))
    for name, counts in expected["label_counts"].items():
        labels = read_labels(shared_data / name, many if "pines" in name else None)
        assert {str(c): n for c, n in enumerate(np.bincount(labels.codes.ravel())) if n} == counts
    brain = read_labels(shared_data / "brain-helicoid" / "gtMap")
    assert [each.role for each in brain.classes] == ["benign", "malignant", "other", "background"]
    with pytest.raises(InputError, match="code 2 is 'Tumor Tissue'"):
        read_labels(shared_data / "brain-helicoid" / "gtMap", parse_classes("1=a,2=normal,3=b,4=c"))


def test_files_that_matlab_wrote_as_v73(shared_data, expected):
    mask = expected["matlab_v73"][0]
    codes = read_labels(shared_data / mask["path"], parse_classes("1=tissue")).codes
    assert (list(codes.shape), codes.sum()) == (mask["matlab_shape"], mask["nonzero"])
    with pytest.raises(InputError, match="not a cube"):
        open_file(shared_data / mask["path"])


def test_a_scale_factor_bad_bands_and_two_exposures_are_read(shared_data):
    jasper = open_file(shared_data / "jasper-ridge" / "jasperRidge2_R198.hdr").cube
    assert jasper.info.kind == "reflectance"
    assert jasper.spectrum(33, 66)[99] == pytest.approx(0.3202)
    fenix = open_file(shared_data / "envi-vendors" / "specim-fenix").cube
    assert fenix.info.exposures_ms == (28.0,) * 87 + (7.9992,) * 276
