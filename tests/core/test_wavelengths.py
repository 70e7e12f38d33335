import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hsiscope.core.errors import InputError
from hsiscope.core.wavelengths import format_wavelengths, interpolation_matrix, parse_wavelengths

bands_nm = st.lists(
    st.integers(3000, 25000).map(lambda n: n / 10), min_size=1, max_size=40, unique=True
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("450:900:5", range(450, 901, 5)),
        (" 450 : 460 : 5 nm", [450, 455, 460]),
        ("450:462:5", [450, 455, 460]),
        ("500:500.3:0.1", [500, 500.1, 500.2, 500.3]),
        ("540, 560nm; 600:700:50", [540, 560, 600, 650, 700]),
    ],
)
def test_ranges_and_lists(text, expected):
    assert parse_wavelengths(text) == tuple(expected)


@pytest.mark.parametrize(
    "text",
    ["", "450:900", "900:450:5", "450:900:0", "450:900:1e-9", "0.45:0.9:0.005", "nan", "450,5"],
)
def test_what_is_not_a_list_of_nanometres_is_refused(text):
    with pytest.raises(InputError):
        parse_wavelengths(text)


@given(st.text("0123456789:,.;-e nmif", max_size=24))
def test_any_text_gives_wavelengths_or_a_message(text):
    try:
        assert all(100 <= nm <= 20_000 for nm in parse_wavelengths(text))
    except InputError as error:
        assert "nm" in str(error) or "wavelength" in str(error)  # noqa: PT017


@given(bands_nm)
def test_formatting_loses_nothing(values_nm):
    assert parse_wavelengths(format_wavelengths(values_nm)) == tuple(values_nm)


@given(bands_nm, bands_nm)
def test_resampling_agrees_with_numpy(source_nm, target_nm):
    spectrum = np.sin(source_nm)
    order = np.argsort(source_nm)
    expected = np.interp(target_nm, np.array(source_nm)[order], spectrum[order])
    np.testing.assert_allclose(
        interpolation_matrix(source_nm, target_nm) @ spectrum, expected, atol=1e-9
    )
