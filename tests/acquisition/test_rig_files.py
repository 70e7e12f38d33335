import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hsiscope.acquisition.protocol import Protocol, read_protocol, write_protocol
from hsiscope.acquisition.rig import Rig
from hsiscope.acquisition.rig_settings import KINDS, read_rig, write_rig
from hsiscope.core.errors import DeviceError, InputError
from hsiscope_drivers.simulator.devices import SimulatedCamera
from hsiscope_resources import EXAMPLE_RIGS
from tests.bench import rig_with

RIG = """
name = "Théâtre 2"
pixel_size_um = 24.8
white_reflectance = [[400, 0.98], [1000, 0.95]]
[filter]
driver = "VariSpec"
port = "COM3"
[camera]
driver = "simulator"
"""


def rig_file(tmp_path, text, encoding="utf-8"):
    (tmp_path / "rig.toml").write_bytes(text.encode(encoding))
    return tmp_path / "rig.toml"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_rig_file_reads_the_same_however_an_editor_saved_it(tmp_path, encoding):
    settings = read_rig(rig_file(tmp_path, RIG.replace("\n", "\r\n"), encoding))
    assert settings.name == "Théâtre 2"
    assert settings.filter[0].resolve("filter")[1].port == "COM3"
    assert settings.shutter.driver == "manual"
    assert settings.tile_reflectance((400.0, 700.0)) == pytest.approx((0.98, 0.965))


def test_a_rig_survives_saving(tmp_path):
    settings = read_rig(rig_file(tmp_path, RIG))
    write_rig(settings, tmp_path / "again.toml")
    assert read_rig(tmp_path / "again.toml") == settings


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("pixel_size_um", "pixel_size", "'pixel_size' is not a setting"),
        ("24.8", "-1", "'pixel_size_um'.*greater than 0"),
        ("24.8", "24,8", "not valid TOML.*line 3"),
        ("[[400, 0.98], [1000, 0.95]]", "99", "white_reflectance.*a fraction"),
        ("name =", "version = 2\nname =", "format version 2"),
        ("name =", "virtual_clock = true\nname =", "only for a rig whose drivers are all"),
        ('"VariSpec"', '"varispek"', "No filter driver is called 'varispek'.*varispec"),
        ('port = "COM3"', 'prot = "COM3"', "'port' is missing; 'prot' is not a setting"),
        ("[camera]", "[kamera]", "'camera' is missing"),
    ],
)
def test_a_mistake_in_a_rig_file_is_named(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        Rig(read_rig(rig_file(tmp_path, RIG.replace(old, new))))


def test_a_tile_certificate_is_not_stretched_past_its_ends(tmp_path):
    with pytest.raises(InputError, match="white_reflectance table does not cover 390–500"):
        read_rig(rig_file(tmp_path, RIG)).tile_reflectance((390.0, 500.0))


@pytest.mark.parametrize("path", sorted(EXAMPLE_RIGS.glob("*.toml")), ids=lambda path: path.stem)
def test_each_example_rig_has_valid_settings_for_every_device(path):
    choices = read_rig(path).choices()
    assert {kind for kind, choice in choices if choice.resolve(kind)} == set(KINDS)


def test_a_failed_connection_releases_the_devices_before_it(tmp_path):
    threads = set(threading.enumerate())
    absent = {"driver": "varispec", "port": str(tmp_path / "no-port")}
    with pytest.raises(DeviceError, match=r"Filter \(varispec on .*no-port\)"):
        Rig(rig_with(shutter={"driver": "emulated-sc10"}, filter=absent))
    assert set(threading.enumerate()) <= threads


def test_a_real_camera_is_never_paired_with_a_simulated_filter(monkeypatch):
    monkeypatch.setattr(SimulatedCamera, "simulated", False)
    with pytest.raises(InputError, match=r"Filter \(simulator\) is simulated"):
        Rig(rig_with(shutter={"driver": "manual"}))


@given(
    st.lists(st.integers(4000, 10000).map(lambda tenths: tenths / 10), min_size=1, max_size=30),
    st.none() | st.floats(0.1, 1000),
    st.none() | st.tuples(*[st.integers(1, 999)] * 4),
)
def test_a_protocol_survives_saving_and_is_swept_upward(tmp_path, bands_nm, exposure_ms, region):
    protocol = Protocol(wavelengths_nm=bands_nm, exposure_ms=exposure_ms, region=region)
    write_protocol(protocol, tmp_path / "protocol.toml", overwrite=True)
    assert read_protocol(tmp_path / "protocol.toml") == protocol
    assert list(protocol.wavelengths_nm) == sorted(set(bands_nm))
