"""What is peculiar to each shutter."""

import pytest

from hsiscope.acquisition.devices import RigContext
from hsiscope.core.errors import Cancelled, DeviceError
from hsiscope_drivers.manual_shutter import ManualShutter
from tests.drivers.rigs import SHORT_TIMEOUT_S


class TestSC10:
    @pytest.mark.parametrize(
        "state",
        [
            {"enabled": True},
            {"enabled": True, "mode": 4},
            {"fail_next_command": True},
            {"identity_query": "*idn?", "error_prefix": "Command error "},
        ],
        ids=str,
    )
    def test_is_closed_whatever_state_it_was_left_in(self, lab, state):
        served = lab.serve("sc10", **state)
        assert served.connect().identity == "THORLABS SC10 VERSION 1.07"
        assert (served.emulator.enabled, served.emulator.mode) == (False, 1)

    @pytest.mark.parametrize("fault", ["drop_reply", "garble_reply"])
    @pytest.mark.parametrize("skip", [0, 1, 2])
    def test_a_bad_reply_never_causes_a_second_toggle(self, lab, fault, skip):
        served = lab.serve("sc10")
        shutter = served.connect(reply_timeout_s=SHORT_TIMEOUT_S)
        getattr(served.emulator, fault)(skip=skip)
        shutter.set_open(True)
        assert served.emulator.is_open
        assert served.emulator.commands.count("ens") == 1

    def test_toggles_again_only_after_seeing_that_nothing_moved(self, lab):
        served = lab.serve("sc10", toggles_to_ignore=1)
        shutter = served.connect()
        served.emulator.commands.clear()
        shutter.set_open(True)
        assert list(served.emulator.commands) == ["ens?", "ens", "ens?", "ens", "ens?", "closed?"]
        served.emulator.toggles_to_ignore = 2
        with pytest.raises(DeviceError, match="did not close"):
            shutter.set_open(False)

    def test_waits_for_the_blade(self, lab):
        lab.serve("sc10", blade_s=0.2).connect().set_open(True)
        assert lab.clock.now_s() >= 0.2

    def test_names_the_interlock(self, lab):
        with pytest.raises(DeviceError, match="interlock has tripped"):
            lab.serve("sc10", interlock_tripped=True).connect().set_open(True)


class TestScpiLed:
    def test_is_switched_off_and_set_up_despite_old_errors(self, lab):
        served = lab.serve("led", is_open=True, errors=['-100,"Command error"'])
        assert served.connect(brightness_percent=37.5).identity.endswith("37.5 %")
        led = served.emulator
        assert (led.is_open, led.mode, led.brightness_percent) == (False, "CB", 37.5)

    def test_reports_a_refusal(self, lab):
        with pytest.raises(DeviceError, match="Settings conflict"):
            lab.serve("led", interlock_tripped=True).connect().set_open(True)

    @pytest.mark.parametrize("fault", ["drop_reply", "garble_reply"])
    def test_can_be_switched_off_after_a_bad_reply(self, lab, fault):
        served = lab.serve("led")
        shutter = served.connect(reply_timeout_s=SHORT_TIMEOUT_S)
        getattr(served.emulator, fault)()
        with pytest.raises(DeviceError, match=r"no reply|garbled"):
            shutter.set_open(True)
        shutter.set_open(False)
        assert not served.emulator.is_open


class TestManualShutter:
    def test_asks_only_for_a_change(self, lab):
        shutter = lab.connect("shutter", "manual", open_instruction="On", close_instruction="Off")
        for is_open in (False, False, True, True):
            shutter.set_open(is_open)
        shutter.close()
        assert lab.instructions == ["Off", "On"]

    def test_asks_again_after_a_cancel(self):
        asked = []

        def ask(instruction):
            asked.append(instruction)
            if len(asked) == 2:
                raise Cancelled

        shutter = ManualShutter(ManualShutter.Settings(), RigContext(ask=ask))
        shutter.set_open(True)
        with pytest.raises(Cancelled):
            shutter.set_open(False)
        shutter.set_open(True)
        assert len(asked) == 3
