"""TIFF stacks, band folders, MATLAB, .npy, .im3 and TIVITA, on files written here."""

import numpy as np
import pytest
import scipy.io
import tifffile
from PIL import Image

from hsiscope.core.errors import InputError, Unstated
from hsiscope.formats import files
from hsiscope.workflows.files.opening import OpenOptions, open_file
from tests.foreign_files import NM, counts, im3_container, write_im3, write_tivita, write_v73

CUBE = counts()
PLANES = CUBE.transpose(2, 0, 1)
GREY = {"photometric": "minisblack"}


def read(path, **options):
    cube = open_file(path, OpenOptions(**options)).cube
    return cube.read().transpose(1, 2, 0), cube.info


@pytest.mark.parametrize(
    ("array", "options"),
    [
        *[(PLANES, {"ome": True, "metadata": {"axes": f"{axis}YX"}}) for axis in "CZT"],
        *[(PLANES, {"imagej": True, "metadata": {"axes": f"{axis}YX"}}) for axis in "CZT"],
        (PLANES, {"metadata": None}),
        (PLANES, {"byteorder": ">", "bigtiff": True}),
        (PLANES, {"compression": "lzw", "tile": (16, 16)}),
        (PLANES, {"planarconfig": "separate", "metadata": None}),
        (CUBE, {"planarconfig": "contig", "metadata": None}),
    ],
)
def test_tiff_bands_are_found_on_any_axis(tmp_path, array, options):
    tifffile.imwrite(tmp_path / "c.tif", array, **GREY, **options)
    np.testing.assert_array_equal(read(tmp_path / "c.tif")[0], CUBE)


def test_a_tiff_saved_one_band_at_a_time_is_one_cube(tmp_path):
    for plane in PLANES:
        tifffile.imwrite(tmp_path / "c.tif", plane, append=True)
    np.testing.assert_array_equal(read(tmp_path / "c.tif")[0], CUBE)


def test_imagej_and_ome_names_give_wavelengths_and_pixel_size(tmp_path):
    names = [f"{each:g} nm" for each in NM]
    metadata = {"axes": "ZYX", "Labels": names, "unit": "um"}
    tifffile.imwrite(
        tmp_path / "j.tif", PLANES, imagej=True, resolution=(0.04, 0.04), metadata=metadata
    )
    sizes = {f"PhysicalSize{a}{u}": v for a in "XY" for u, v in (("", 0.025), ("Unit", "mm"))}
    metadata = {"axes": "CYX", "Channel": {"Name": names}, **sizes}
    tifffile.imwrite(tmp_path / "o.ome.tif", PLANES, metadata=metadata)
    for name in ("j.tif", "o.ome.tif"):
        _, info = read(tmp_path / name)
        assert (info.wavelengths_nm, info.pixel_size_um) == (NM, 25)


@pytest.mark.parametrize("axis", range(3))
@pytest.mark.parametrize("name", ["c.npy", "c.tif", "c.mat"])
def test_a_bare_array_takes_its_band_axis_from_the_wavelengths_or_the_user(tmp_path, name, axis):
    array, path = np.moveaxis(CUBE, 2, axis), tmp_path / name
    savers = {
        "c.npy": lambda: np.save(path, np.asfortranarray(array) if axis else array),
        "c.tif": lambda: tifffile.imwrite(path, array, **GREY),
        "c.mat": lambda: scipy.io.savemat(path, {"x": array}),
    }
    savers[name]()
    np.testing.assert_array_equal(read(path, wavelengths=NM)[0], CUBE)
    np.testing.assert_array_equal(read(path, band_axis=axis)[0], CUBE)


@pytest.mark.parametrize(
    ("shape", "nm"), [((5, 8, 8), None), ((5, 20, 400), None), ((5, 8, 5), NM)]
)
def test_a_doubtful_band_axis_is_asked_for(tmp_path, shape, nm):
    np.save(tmp_path / "c.npy", counts(shape))
    with pytest.raises(Unstated, match="--band-axis"):
        read(tmp_path / "c.npy", wavelengths=nm)


def test_a_line_scan_stack_is_turned_when_the_user_says_so(tmp_path):
    tifffile.imwrite(tmp_path / "c.tif", CUBE.transpose(0, 2, 1), metadata=None, **GREY)
    np.testing.assert_array_equal(read(tmp_path / "c.tif", band_axis=1)[0], CUBE)


@pytest.mark.parametrize("compression", [None, "zlib"])
def test_a_cut_tiff_never_reads_as_other_data(tmp_path, compression):
    tifffile.imwrite(tmp_path / "whole.tif", PLANES, compression=compression, **GREY)
    whole, refused = (tmp_path / "whole.tif").read_bytes(), 0
    for size in range(0, len(whole), 23):
        (path := tmp_path / f"{size}.tif").write_bytes(whole[:size])
        try:
            np.testing.assert_array_equal(read(path)[0], CUBE)
        except InputError:
            refused += 1
    assert refused > len(whole) // 23 - 3


def test_pickles_and_cut_arrays_are_refused(tmp_path):
    np.save(tmp_path / "p.npy", np.full((2, 2, 2), None), allow_pickle=True)
    with pytest.raises(InputError, match="pickled"):
        read(tmp_path / "p.npy")
    np.save(path := tmp_path / "c.npy", CUBE)
    path.write_bytes(path.read_bytes()[:-2])
    with pytest.raises(InputError, match=r"truncated.*546 bytes.*548"):
        read(path)


def test_a_band_folder_is_ordered_by_wavelength_and_takes_one_dark_frame(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_MOST_BYTES_IN_MEMORY", 0)
    nm = (800, 900, 950, 1000, 1100)
    for name, cube in {"cube": PLANES, "white": PLANES * 0 + 402}.items():
        (tmp_path / name).mkdir()
        for each, plane in zip(nm, cube, strict=True):
            Image.fromarray(plane).save(tmp_path / name / f"d2_30cm_{each}nm_100ms_2019.png")
    Image.new("RGB", (3, 3)).save(tmp_path / "cube" / "preview.png")
    tifffile.imwrite(tmp_path / "dark.tif", PLANES[0] * 0 + 2)
    values, info = read(tmp_path / "cube", dark=tmp_path / "dark.tif", white=tmp_path / "white")
    np.testing.assert_allclose(values, (CUBE - 2.0) / 400, rtol=1e-6)
    assert (info.wavelengths_nm, info.exposures_ms) == (nm, (100,) * 5)


def test_numbered_bands_are_in_numeric_order_and_have_no_wavelengths(tmp_path):
    for number, plane in enumerate(PLANES, 8):
        tifffile.imwrite(tmp_path / f"toy_ms_{number}.tif", plane)
    values, info = read(tmp_path)
    np.testing.assert_array_equal(values, CUBE)
    assert info.wavelengths_nm is None
    tifffile.imwrite(tmp_path / "toy_ms_13.tif", PLANES[0][1:])
    with pytest.raises(InputError, match="must be alike"):
        read(tmp_path)


def test_a_folder_of_stacks_is_not_taken_for_one_cube(tmp_path):
    for number in (1, 2):
        tifffile.imwrite(tmp_path / f"scan{number}.tif", PLANES, **GREY)
    with pytest.raises(InputError, match="holds 2 cubes"):
        read(tmp_path)


def save_v5(path, **variables):
    structs = {n.split("__")[0]: {} for n in variables if "__" in n}
    for name in [n for n in variables if "__" in n]:
        structs[name.split("__")[0]][name.split("__")[1]] = variables.pop(name)
    scipy.io.savemat(path, variables | structs, do_compression=True)


@pytest.mark.parametrize("save", [save_v5, write_v73, lambda p, **v: write_v73(p, "gzip", **v)])
class TestMatlab:
    def test_the_cube_and_its_wavelengths_are_found_inside_a_struct(self, tmp_path, save):
        save(tmp_path / "c.mat", data__hsi=CUBE, data__wavlength=NM, mask=CUBE[..., 0])
        values, info = read(tmp_path / "c.mat")
        np.testing.assert_array_equal(values, CUBE)
        assert info.wavelengths_nm == NM

    @pytest.mark.parametrize("name", ["wavenumbers", "wn", "mean_spectrum"])
    def test_other_vectors_are_not_taken_for_wavelengths(self, tmp_path, save, name):
        save(tmp_path / "c.mat", hsi=CUBE, **{name: NM})
        assert read(tmp_path / "c.mat")[1].wavelengths_nm is None

    def test_which_of_several_cubes_is_asked(self, tmp_path, save):
        save(tmp_path / "c.mat", a=CUBE + 1, b=CUBE)
        with pytest.raises(Unstated, match=r"a \(6 x 7 x 5\).*--variable") as raised:
            read(tmp_path / "c.mat")
        assert raised.value.choices == ("a", "b")
        np.testing.assert_array_equal(read(tmp_path / "c.mat", variable="b")[0], CUBE)

    def test_references_in_the_same_file_are_used(self, tmp_path, save):
        save(tmp_path / "c.mat", raw=CUBE, darkRef=CUBE[:1] * 0, whiteRef=CUBE * 0 + 500)
        np.testing.assert_allclose(read(tmp_path / "c.mat")[0], CUBE / 500, rtol=1e-6)


@pytest.mark.parametrize("is_compressed", [False, True])
def test_matlab_v5_passes_over_other_variables_and_refuses_a_cut_file(tmp_path, is_compressed):
    others = {
        "cell": np.array([1, "a"], object),
        "z": 1j * CUBE,
        "text": "é",
        "none": [],
        "s": {"e": []},
    }
    scipy.io.savemat(
        path := tmp_path / "c.mat", others | {"c": CUBE / 2}, do_compression=is_compressed
    )
    np.testing.assert_array_equal(read(path)[0], CUBE / 2)
    (cut := tmp_path / "cut.mat").write_bytes(path.read_bytes()[:-9])
    with pytest.raises(InputError, match="truncated"):
        read(cut)


def test_im3_gives_the_cubes_wavelengths_and_not_the_dye_librarys(tmp_path):
    values, info = read(write_im3(tmp_path / "c.im3", CUBE))
    np.testing.assert_array_equal(values, CUBE)
    assert (info.wavelengths_nm, info.pixel_size_um, info.exposures_ms) == (NM, 25, (20,) * 5)
    assert read(write_im3(tmp_path / "few.im3", CUBE, nm=NM[:3]))[1].wavelengths_nm is None
    two = write_im3(tmp_path / "two.im3", CUBE + 1, CUBE)
    with pytest.raises(Unstated, match="--variable"):
        read(two)
    np.testing.assert_array_equal(read(two, variable="2")[0], CUBE)


def test_im3_that_is_cut_or_nested_without_end_is_refused(tmp_path):
    path = write_im3(tmp_path / "c.im3", CUBE)
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(InputError, match="truncated"):
        read(path)
    nested = b""
    for _ in range(2000):
        nested = im3_container("", nested)
    path.write_bytes((1985).to_bytes(4, "little") + nested)
    with pytest.raises(InputError, match="nested"):
        read(path)


def test_tivita_is_upright_reflectance_with_its_wavelengths_stated(tmp_path):
    cube = counts((4, 6, 100)) / 4096
    opened = open_file(path := write_tivita(tmp_path / "2021_SpecCube.dat", cube))
    np.testing.assert_array_equal(opened.cube.read().transpose(1, 2, 0), cube)
    assert opened.cube.info.kind == "reflectance"
    assert opened.cube.info.wavelengths_nm[::99] == (500, 1000)
    assert "500 to 1000 nm" in opened.remarks[0]
    assert read(write_tivita(tmp_path / "renamed.dat", cube[..., :9]))[1].wavelengths_nm is None
    (cut := tmp_path / "cut_SpecCube.dat").write_bytes(path.read_bytes()[:-4])
    with pytest.raises(InputError, match=r"9,608 bytes.*9,612"):
        read(cut)
