"""What is peculiar to each filter."""

import pytest
from pydantic import ValidationError

from hsiscope.acquisition.devices import CameraMode
from hsiscope.core.errors import DeviceError
from tests.drivers.contracts import snap
from tests.drivers.rigs import SHORT_TIMEOUT_S


class TestVariSpec:
    @pytest.mark.parametrize(
        "state",
        [
            {"reply_format": 2},
            {"reply_format": 2, "field_dialect": False},
            {"error_code": 12},
            {"initialised": False, "exercised": False},
        ],
        ids=str,
    )
    def test_connects_whatever_state_it_was_left_in(self, lab, state):
        served = lab.serve("varispec", **state)
        device = served.connect()
        assert device.identity == "VariSpec 400-720 nm, serial 50527"
        assert lab.go(device, 512.34) == 512.34
        assert served.emulator.sync_divider == 0

    def test_a_ready_filter_keeps_its_calibration(self, lab):
        served = lab.serve("varispec")
        served.connect()
        assert not {"I 1", "E 1"} & set(served.emulator.commands)

    def test_an_initialisation_under_way_is_run_again(self, lab):
        served = lab.serve("varispec")
        served.emulator.feed(b"I 1\r")
        device = served.connect()
        assert lab.clock.now_s() >= 30
        assert lab.go(device, 500) == 500

    @pytest.mark.parametrize("field_dialect", [True, False])
    def test_reads_normal_format_after_a_power_cut(self, lab, field_dialect):
        served = lab.serve("varispec", field_dialect=field_dialect)
        device = served.connect()
        served.emulator.reply_format = 0
        assert lab.go(device, 500) == 500

    @pytest.mark.parametrize("route", ["pty", "visa-pty"])
    def test_finds_the_baud_rate(self, lab, route):
        served = lab.serve("varispec", route, baud=9600)
        with pytest.raises(DeviceError, match="baud rate"):
            served.connect(baud=115200, reply_timeout_s=0.1)
        assert lab.go(served.connect(reply_timeout_s=SHORT_TIMEOUT_S), 500) == 500

    def test_line_feed_terminator(self, lab):
        assert lab.go(lab.serve("varispec", terminator="\n").connect(terminator="LF"), 500) == 500

    def test_a_sleeping_filter_wakes_to_its_serial_number(self, lab):
        served = lab.serve("varispec", asleep=True)
        with pytest.raises(DeviceError, match="asleep"):
            served.connect(reply_timeout_s=SHORT_TIMEOUT_S)
        assert lab.go(served.connect(serial_number=50527), 500) == 500

    @pytest.mark.parametrize("star", [True, False])
    def test_a_silent_refusal_is_found_and_cleared(self, lab, star):
        served = lab.serve("varispec", star_after_refusal=star)
        device = served.connect()
        served.emulator.range_nm = (400, 600)
        with pytest.raises(DeviceError, match="error 12, a wavelength out of range"):
            lab.go(device, 700)
        assert lab.go(device, 500) == 500

    @pytest.mark.parametrize(
        ("range_nm", "settings", "step_s"),
        [
            ((400, 720), {}, 0.05),
            ((650, 1100), {}, 0.15),
            ((480, 720), {}, 0.15),
            ((400, 720), {"settling_ms": 20}, 0.02),
        ],
    )
    def test_waits_out_the_rated_response_though_it_says_idle(
        self, lab, range_nm, settings, step_s
    ):
        device = lab.serve("varispec", range_nm=range_nm).connect(**settings)
        waits_s = [lab.settling_s(device, to_nm) for to_nm in (655, 660, 655, 715)]
        assert waits_s == pytest.approx([2 * step_s, step_s, 1.5 * step_s, 2 * step_s], abs=1e-4)

    def test_readout_hides_the_settling(self, lab):
        served = lab.serve("varispec")
        device = served.connect()
        device.tune(500)
        while device.settling_left_s() < 0.05:
            pass  # On a busy machine the reply may still be on its way.
        lab.clock.sleep(0.1)
        assert lab.settle(device) < 1e-4
        served.emulator.silent = True
        assert (device.settling_left_s(), device.wavelength_nm()) == (0, 500)

    def test_settling_starts_once_a_slow_unit_has_taken_the_command(self, lab):
        served = lab.serve("varispec")
        device = served.connect()
        lab.go(device, 500)
        served.emulator.processing_s = 0.3
        device.tune(505)
        lab.clock.sleep(0.3)
        assert lab.settle(device) >= 0.05 - 1e-6
        assert device.wavelength_nm() == 505


class TestKurios:
    @pytest.mark.parametrize(
        "state",
        [{"bare_prompt": True}, {"just_powered": True}, {"bandwidth_code": 1, "control_mode": 4}],
        ids=str,
    )
    def test_connects_whatever_state_it_was_left_in(self, lab, state):
        served = lab.serve("kurios", **state)
        device = served.connect()
        assert device.range_nm == (420, 730)
        assert lab.go(device, 600.4) == 600
        assert served.emulator.bandwidth_code == 2

    def test_waits_for_a_short_warm_up_and_reports_a_long_one(self, lab):
        served = lab.serve("kurios", warm_at_s=70)
        with pytest.raises(DeviceError, match="warming up"):
            served.connect()
        served.connect()
        assert lab.clock.now_s() >= 70

    @pytest.mark.parametrize(
        ("model", "settings", "settling_s"),
        [
            ("VB1", {}, 0.1),
            ("VB1", {"bandwidth": "narrow"}, 0.23),
            ("WB1", {}, 0.04),
            ("K2NEW", {}, 0.25),
            ("VB1", {"settling_ms": 0}, 0),
        ],
    )
    def test_settling_follows_model_and_bandwidth(self, lab, model, settings, settling_s):
        device = lab.serve("kurios", model=model).connect(**settings)
        assert lab.settling_s(device, 500) == pytest.approx(settling_s, abs=1e-4)
        assert device.identity.endswith(settings.get("bandwidth", "wide"))

    def test_refuses_a_bandwidth_that_the_head_lacks(self, lab):
        with pytest.raises(DeviceError, match=r"Choose from: wide\."):
            lab.serve("kurios", head_code=0x103).connect(bandwidth="narrow")

    def test_notices_a_refused_or_ignored_wavelength(self, lab):
        served = lab.serve("kurios")
        device = served.connect()
        served.emulator.range_nm = (420, 600)
        with pytest.raises(DeviceError, match="CMD_ARG_RANGE_ERR"):
            lab.go(device, 700)
        served.emulator.control_mode = 4
        with pytest.raises(DeviceError, match="reports 550 nm after being sent to 500 nm"):
            lab.go(device, 500)


@pytest.mark.parametrize("model", ["260", "260B"])
class TestCornerstone:
    @pytest.mark.parametrize(
        "state",
        [{"echoes": False}, {"handshake": True, "units": "UM", "error_code": 2}],
        ids=str,
    )
    def test_connects_whatever_state_it_was_left_in(self, lab, model, state):
        served = lab.serve(model, **state)
        assert lab.go(served.connect(grating=2), 600) == 600.01
        assert (served.emulator.shutter, served.emulator.grating) == ("O", 2)

    def test_a_slow_move_blocks_no_call_and_can_be_redirected(self, lab, model):
        served = lab.serve(model)
        device = served.connect()
        served.emulator.move_s = 5
        device.tune(600)
        device.tune(700)
        assert device.settling_left_s() > 0
        served.emulator.move_s = 0
        lab.clock.sleep(5)
        lab.settle(device)
        assert device.wavelength_nm() == 700.01

    def test_connects_during_a_move(self, lab, model):
        served = lab.serve(model, move_s=0.2)
        served.emulator.feed(b"GOWAVE 900\r\nWAVE?\r\n")
        served.emulator.move_s = 0
        assert lab.go(served.connect(), 600) == 600.01

    def test_a_move_that_never_ends(self, lab, model):
        served = lab.serve(model)
        device = served.connect(move_timeout_s=SHORT_TIMEOUT_S)
        served.emulator.move_s = 1000
        with pytest.raises(DeviceError, match=r"still moving|incomplete"):
            lab.go(device, 600)

    def test_reports_what_the_device_refuses(self, lab, model):
        served = lab.serve(model, longest_nm=800)
        with pytest.raises(DeviceError, match="a bad parameter"):
            served.connect(grating=3)
        device = served.connect()
        with pytest.raises(DeviceError, match="a position it cannot reach"):
            lab.go(device, 900)
        assert lab.go(device, 600) == 600.01

    def test_range_must_ascend(self, lab, model):
        with pytest.raises(ValidationError, match="shortest"):
            lab.serve(model).connect(range_nm=(900, 400))


@pytest.mark.parametrize("driver", ["emulated-varispec", "emulated-kurios"])
def test_an_emulated_rig_takes_pictures_of_settled_bands(lab, driver):
    device = lab.connect("filter", driver)
    shutter = lab.connect("shutter", "emulated-sc10")
    camera = lab.connect("camera", "simulator", lamp_drift=0)
    camera.place("white")
    camera.configure(CameraMode(binning=8))
    dark = snap(camera, 0.2).mean()
    shutter.set_open(True)
    levels = []
    for wavelength_nm in (550, 420, 420):
        lab.go(device, wavelength_nm)
        levels.append(snap(camera, 0.2).mean() - dark)
    assert levels[0] > 2 * levels[1] > 0
    assert levels[1] == pytest.approx(levels[2], rel=0.02)
