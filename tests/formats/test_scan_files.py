import shutil

import numpy as np
import pytest
import tifffile

from hsiscope.core.cube import CubeInfo
from hsiscope.core.errors import InputError
from hsiscope.formats.scan_file import ScanWriter
from hsiscope.workflows.files.opening import open_file
from tests.foreign_files import NM, counts

PLANES = counts(level=1).transpose(2, 0, 1)


@pytest.mark.parametrize("taken", range(1, 6))
def test_a_scan_holds_exactly_the_bands_committed_sealed_or_not(tmp_path, taken):
    with ScanWriter(tmp_path / "sealed.tif", PLANES.shape, CubeInfo(NM), {}) as writer:
        for plane, nm in zip(PLANES[:taken], NM, strict=False):
            writer.append(plane, nm + 0.25, 7.5)
        shutil.copy(writer.path, tmp_path / "unsealed.tif")
    for name in ("sealed.tif", "unsealed.tif"):
        cube = open_file(tmp_path / name).cube
        np.testing.assert_array_equal(cube.read(), PLANES[:taken])
        assert cube.info.wavelengths_nm == tuple(nm + 0.25 for nm in NM[:taken])
        assert (cube.info.complete, cube.info.exposures_ms) == (taken == 5, (7.5,) * taken)
    np.testing.assert_array_equal(tifffile.imread(writer.path), PLANES[:taken].squeeze())


def test_a_band_that_did_not_reach_the_disk_ends_an_unsealed_scan(tmp_path):
    with ScanWriter(tmp_path / "s.tif", PLANES.shape, CubeInfo(NM), {}) as writer:
        with pytest.raises(InputError, match="before its first band"):
            open_file(writer.path)
        for plane, nm in zip(PLANES, NM, strict=True):
            writer.append(plane, nm, 1)
        torn = writer.path.read_bytes().replace(PLANES[2].tobytes(), bytes(PLANES[2].nbytes))
    (tmp_path / "torn.tif").write_bytes(torn)
    np.testing.assert_array_equal(open_file(tmp_path / "torn.tif").cube.read(), PLANES[:2])
