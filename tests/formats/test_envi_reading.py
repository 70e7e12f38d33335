import codecs

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hsiscope.core.errors import CalibrationError, InputError, Unstated
from hsiscope.workflows.files.opening import OpenOptions, open_file
from hsiscope.workflows.files.viewing import load_for_viewing
from tests.foreign_files import ENVI_TYPES, NM, counts, write_envi, write_specim


def values(opened):
    return opened.cube.read().transpose(1, 2, 0)


@given(
    shape=st.tuples(*[st.integers(1, 5)] * 3),
    dtype=st.sampled_from(list(ENVI_TYPES)),
    order=st.sampled_from("<>"),
    interleave=st.sampled_from(["bsq", "bil", "bip"]),
    offset=st.integers(0, 9),
    suffix=st.sampled_from(["", ".raw", ".DAT", ".img", ".bil"]),
)
def test_every_layout_reads_from_either_file(
    tmp_path_factory, shape, dtype, order, interleave, offset, suffix
):
    cube, header = counts(shape), tmp_path_factory.mktemp("envi") / "c.hdr"
    write_envi(header, cube.astype(order + dtype), interleave, offset, suffix, nm=None)
    for path in (header, header.with_suffix(suffix)):
        np.testing.assert_array_equal(values(open_file(path)), cube)


def test_a_header_pasted_with_no_break_spaces_keeps_its_wavelengths(tmp_path):
    header = write_envi(tmp_path / "c.hdr", counts(), nm=NM, wavelength_units="nm")
    header.write_text(header.read_text().replace(" ", "\u00a0"), encoding="utf-8")
    assert open_file(header).cube.info.wavelengths_nm == NM


def test_scale_bad_bands_ignore_value_and_unsorted_micrometres(tmp_path):
    fields = {"reflectance_scale_factor": 100, "bbl": "{1, 0.0, 1, 1, 1}", "data_ignore_value": 7}
    nm = (0.7, 0.5, 0.6, 0.55, 2.2)
    header = write_envi(
        tmp_path / "c.hdr", counts(), nm=nm, wavelength_units="Micrometers", **fields
    )
    opened = open_file(header)
    expected = counts() / 100
    expected[..., 1] = expected[0, 1, 2] = np.nan
    np.testing.assert_allclose(values(opened), expected, rtol=1e-6)
    assert opened.cube.info.wavelengths_nm == (700, 500, 600, 550, 2200)
    assert opened.cube.info.kind == "reflectance"


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: (text + "description = {Müller, 5 µm}").encode("cp1252"),
        lambda text: text.upper().encode(),
        lambda text: text.replace("= {", "=\n  {").encode(),
        lambda text: text.replace(" = ", "\t=\t").replace("\n", "  \r\n").encode(),
        lambda text: (text + "; bands = 9\ndescription = {\n lines = 2\n}").encode(),
    ],
)
def test_a_header_reads_the_same_however_it_was_saved(tmp_path, resave):
    header = write_envi(tmp_path / "c.hdr", counts())
    header.write_bytes(resave(header.read_text()))
    assert open_file(header).cube.info.wavelengths_nm == NM
    np.testing.assert_array_equal(values(open_file(header)), counts())


@pytest.mark.parametrize(
    ("nm", "units"),
    [
        ((400, 750, 1100, 1450, 1800), None),
        ((600, 900, 1200, 1500, 1800), "Unknown"),
        ((1990, 2005, 2021, 2036, 2051), None),
        (NM, "Wavenumber"),
        (NM, "cm-1"),
        (NM, "Index"),
    ],
)
def test_wavenumbers_are_never_taken_for_nanometres(tmp_path, nm, units):
    header = write_envi(tmp_path / "c.hdr", counts(), nm=nm, wavelength_units=units)
    assert open_file(header).cube.info.wavelengths_nm is None


@pytest.mark.parametrize("nm", [NM[:4], (0.5, 0.6, 0.7, 0.8, 0.9), ("500,5",) * 5, ("x",) * 5])
def test_a_wrong_wavelength_list_asks_for_the_right_one(tmp_path, nm):
    header = write_envi(tmp_path / "c.hdr", counts(), nm=nm)
    with pytest.raises(Unstated, match="--wavelengths") as raised:
        open_file(header)
    assert "--" not in raised.value.without_options
    assert open_file(header, OpenOptions(wavelengths="500:700:50")).cube.info.wavelengths_nm == NM


@pytest.mark.parametrize(("lines", "described"), [(7, "490"), (5, "350")])
def test_a_header_that_disagrees_with_its_data_is_refused_with_both_sizes(
    tmp_path, lines, described
):
    with pytest.raises(InputError, match=f"420 bytes.*{described}"):
        open_file(write_envi(tmp_path / "c.hdr", counts(), lines=lines))


def test_a_header_cut_inside_its_last_number_is_refused(tmp_path):
    header = write_envi(tmp_path / "c.hdr", counts(), nm=(*NM[:4], 1005))
    header.write_text(header.read_text()[:-3])
    with pytest.raises(InputError, match="truncated"):
        open_file(header)


def test_a_specim_capture_averages_its_references_and_scales_their_exposure(tmp_path):
    cube, dark, white = counts(level=300), counts((3, 7, 5)), counts((4, 7, 5), 900)
    folder = write_specim(tmp_path / "N", cube, dark, white, white_ms=5)
    expected = 0.5 * (cube - dark.mean(0)) / (white.mean(0) - dark.mean(0))
    for path in (folder, folder / "capture", folder / "capture" / "N.raw"):
        np.testing.assert_allclose(values(open_file(path)), expected, rtol=1e-5)
    (folder / "capture" / "WHITEREF_N.hdr").unlink()
    opened = open_file(folder)
    assert opened.cube.info.kind == "stored"
    assert "white reference is missing" in opened.remarks[0]


def test_a_helicoid_capture_finds_its_one_line_references_and_its_labels(tmp_path):
    cube, dark, white = counts(level=300), counts((1, 7, 5)), counts((1, 7, 5), 900)
    for name, array in {"raw": cube, "darkReference": dark, "whiteReference": white}.items():
        write_envi(tmp_path / f"{name}.hdr", array, suffix="")
    names = {"Class_ID_(1)": "Normal Tissue", "Class_ID_(2)": "Tumor Tissue"}
    write_envi(tmp_path / "gtMap.hdr", counts((6, 7, 1)) % 3, suffix="", nm=None, **names)
    for path in (tmp_path, tmp_path / "raw"):
        shown = load_for_viewing(path)
        np.testing.assert_allclose(values(shown.opened), (cube - dark) / 900, rtol=1e-6)
        assert [each.role for each in shown.labels.classes] == ["benign", "malignant"]


def test_a_frame_reference_of_another_height_is_not_averaged(tmp_path):
    cube = write_envi(tmp_path / "c.hdr", counts(), "bsq")
    other = write_envi(tmp_path / "w.hdr", counts((4, 7, 5)), "bsq")
    with pytest.raises(CalibrationError, match=r"4 x 7 pixels.*6 x 7 pixels"):
        open_file(cube, OpenOptions(other, other))


def test_swapped_half_given_and_misplaced_references_are_refused(tmp_path):
    cube, dark = (write_envi(tmp_path / f"{n}.hdr", counts()) for n in "cd")
    white = write_envi(tmp_path / "w.hdr", counts(level=900))
    shifted = write_envi(tmp_path / "s.hdr", counts(level=900), nm=np.add(NM, 9).tolist())
    for options, message in [
        ((white, dark), "swapped"),
        ((dark,), "both"),
        ((dark, shifted), "509 nm"),
    ]:
        with pytest.raises(CalibrationError, match=message):
            open_file(cube, OpenOptions(*options))
