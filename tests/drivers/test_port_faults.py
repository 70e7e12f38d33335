"""Absent ports, pulled cables and bad replies: always a DeviceError, and always a way back."""

import sys
import threading
import time

import psutil
import pytest

from hsiscope.core.errors import DeviceError
from tests.drivers.rigs import FILTERS, INSTRUMENTS, ROUTES, SHORT_TIMEOUT_S

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="counts file descriptors")


def impatient(served):
    moves = {"move_timeout_s": SHORT_TIMEOUT_S} if "model" in served.instrument.settings else {}
    return served.connect(reply_timeout_s=SHORT_TIMEOUT_S, **moves)


def works(lab, served, device):
    if served.instrument.kind == "filter":
        return lab.go(device, 600) == pytest.approx(600, abs=0.05)
    device.set_open(True)
    return served.emulator.is_open


@pytest.mark.parametrize(
    ("name", "route"),
    [(name, "pty") for name in INSTRUMENTS] + [("varispec", route) for route in ROUTES[1:]],
)
def test_pulled_cable(lab, name, route):
    served = lab.serve(name, route)
    device = impatient(served)
    served.emulator.unplug()
    with pytest.raises(DeviceError, match="Check the cable"):
        works(lab, served, device)
    device.close()
    served.emulator.plug_in()
    assert works(lab, served, served.connect())


def test_a_stalled_emulator_does_not_use_up_a_tests_short_timeout(lab):
    served = lab.serve("led")
    device, feed = impatient(served), served.emulator.feed

    def stall_once(data):
        served.emulator.feed = feed
        time.sleep(1.5 * SHORT_TIMEOUT_S)
        return feed(data)

    served.emulator.feed = stall_once
    assert works(lab, served, device)


@pytest.mark.parametrize("name", FILTERS)
@pytest.mark.parametrize("fault", ["drop_reply", "garble_reply"])
def test_a_bad_reply_fails_one_band_and_confirms_nothing(lab, name, fault):
    served = lab.serve(name)
    device = impatient(served)
    lab.go(device, 500)
    getattr(served.emulator, fault)(to={"varispec": "W ?", "kurios": "WL?"}.get(name, "WAVE?"))
    with pytest.raises(DeviceError, match=r"no reply|garbled"):
        lab.go(device, 550)
    with pytest.raises(DeviceError, match="not confirmed"):
        device.wavelength_nm()
    assert works(lab, served, device)


@pytest.mark.parametrize(
    ("name", "route"),
    [(name, "tcp") for name in INSTRUMENTS] + [("kurios", "pty"), ("kurios", "visa-pty")],
)
@pytest.mark.parametrize("fault", ["silent", "babbling"])
def test_silence_and_endless_noise_meet_a_deadline(lab, name, route, fault):
    served = lab.serve(name, route)
    device = impatient(served)
    setattr(served.emulator, fault, True)
    with pytest.raises(DeviceError, match=r"no reply|garbled|does not stop"):
        works(lab, served, device)
    setattr(served.emulator, fault, False)
    device.close()
    assert works(lab, served, served.connect())


@posix_only
@pytest.mark.parametrize("route", ROUTES)
def test_a_failed_connect_leaves_nothing_open(lab, route):
    served = lab.serve("kurios", route, silent=True)
    handles = psutil.Process().num_fds()
    with pytest.raises(DeviceError, match="no reply") as held:
        served.connect(reply_timeout_s=0.1)
    # Unplugging waits for the emulator to let go of its own end.
    served.emulator.unplug()
    served.emulator.plug_in()
    assert psutil.Process().num_fds() <= handles, held


@pytest.mark.parametrize("route", ROUTES)
def test_an_absent_device_is_named(lab, route):
    served = lab.serve("kurios", route)
    served.emulator.unplug()
    with pytest.raises(DeviceError) as error:
        served.connect(reply_timeout_s=0.1)
    assert served.port["port"] in str(error.value)


@pytest.mark.parametrize(
    "settings",
    [
        {"port": "socket://"},
        {"port": "socket://127.0.0.1:many"},
        {"port": "nonsense://port"},
        {"port": "NONSENSE::1", "visa_library": "@py"},
        {"port": "NONSENSE::1", "visa_library": "@nonsense"},
    ],
    ids=str,
)
def test_a_mistyped_port(lab, settings):
    with pytest.raises(DeviceError, match="Cannot open"):
        lab.connect("filter", "kurios", **settings)


def test_a_busy_port_is_left_to_its_owner(lab):
    served = lab.serve("kurios", "pty")
    owner = served.connect()
    with pytest.raises(DeviceError, match="no other program"):
        served.connect()
    assert works(lab, served, owner)


def test_closing_one_visa_device_leaves_the_others_open(lab):
    served = lab.serve("kurios", "visa-tcp")
    device = served.connect()
    lab.serve("led", "visa-tcp").connect().close()
    assert works(lab, served, device)


@pytest.mark.parametrize(
    ("name", "half_command"),
    [("varispec", b"W 4"), ("kurios", b"BW=1"), ("260", b"GOW"), ("sc10", b"ens"), ("led", b"OUT")],
)
def test_connects_after_a_program_died_in_mid_command(lab, name, half_command):
    served = lab.serve(name)
    served.emulator.feed(half_command)
    device = served.connect()
    assert half_command.decode() not in served.emulator.commands
    assert works(lab, served, device)


@posix_only
def test_emulated_devices_clear_up_after_themselves(lab):
    handles, threads = psutil.Process().num_fds(), set(threading.enumerate())
    device = lab.connect("shutter", "emulated-sc10")
    device.emulator.unplug()
    device.close()
    assert set(threading.enumerate()) <= threads
    assert psutil.Process().num_fds() <= handles
