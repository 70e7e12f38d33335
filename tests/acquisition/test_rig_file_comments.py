import pytest

from hsiscope.acquisition.rig_settings import DeviceChoice, read_rig, write_rig
from hsiscope_resources import EXAMPLE_RIGS

COMMENTED = """\
# Room 12
version = 1
white_reflectance = 0.99  # certificate 4471
reference_lifetime_h = 4
virtual_clock = false
name = 'Bench'

# The loan unit
[filter]
driver = "varispec"
port = "COM3"  # the left socket

# Never unplug while on
[camera]
driver = "micromanager"
properties = { Gain = "2" }

[shutter]
driver = "manual"
"""
HEAD = DeviceChoice(driver="kurios", port="COM9")


def test_saving_changes_only_the_lines_that_differ(tmp_path):
    (path := tmp_path / "rig.toml").write_text(COMMENTED)
    head = DeviceChoice(driver="varispec", port="COM4", settling_ms=60)
    changes = {"pixel_size_um": 25.5, "white_reflectance": 0.98, "filter": (head,)}
    write_rig(read_rig(path).model_copy(update=changes), path, overwrite=True)
    assert path.read_text() == (
        COMMENTED.replace("0.99", "0.98")
        .replace("'Bench'\n", "'Bench'\npixel_size_um = 25.5\n")
        .replace('"COM3"  # the left socket\n', '"COM4"  # the left socket\nsettling_ms = 60\n')
    )


@pytest.mark.parametrize(
    "before",
    [
        COMMENTED,
        COMMENTED.rstrip().replace("\n", "\r\n"),
        'filter = [{driver = "a"}]\ncamera.driver = "b"\nshutter = {driver = "c"}',
        '[[filter]]\ndriver = "a"\n[camera]\ndriver = "b"\n[[filter]]\ndriver = "c"\n'
        "[camera.properties]\nx = 1",
        "filter = 3\nname = {a = 1}\n[[camera]]\ndriver = 'b'\n[[white_reflectance]]",
        "not TOML",
        *(each.read_text() for each in sorted(EXAMPLE_RIGS.glob("*.toml"))),
    ],
    ids=lambda text: str(len(text)),
)
def test_a_rig_reads_back_whatever_it_is_saved_over(tmp_path, before):
    (path := tmp_path / "rig.toml").write_text(COMMENTED)
    base = read_rig(path)
    camera = DeviceChoice(driver="micromanager", adapter="PVCAM", properties={"Port": "EM"})
    for changes in (
        {},
        {"filter": (HEAD, *base.filter), "camera": camera, "shutter": HEAD},
        {"band_shifts": ((450.0, 0.0, 0.0), (900.0, 1.5, -2.0)), "camera": HEAD},
    ):
        path.write_bytes(before.encode())
        write_rig(rig := base.model_copy(update=changes), path, overwrite=True)
        assert read_rig(path) == rig
        assert not before.startswith("#") or before.splitlines()[0] in path.read_text()
