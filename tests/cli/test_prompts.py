import os
import sys

import pytest

from hsiscope.acquisition import operator
from hsiscope.cli.prompts import ask_operator
from hsiscope.core.errors import Cancelled, DeviceError


def test_an_unanswered_prompt_gives_up_and_the_next_still_hears_enter(monkeypatch):
    reading, writing = os.pipe()
    with os.fdopen(reading) as keys:
        monkeypatch.setattr(sys, "stdin", keys)
        with monkeypatch.context() as patch:
            patch.setattr(operator, "OPERATOR_WAIT_S", 0.05)
            with pytest.raises(DeviceError, match="Nobody confirmed in time: Swap the heads"):
                ask_operator("Swap the heads.")
        # Enter is pressed once the prompt has been printed.
        monkeypatch.setattr(sys.stderr, "flush", lambda: os.write(writing, b"\n"))
        ask_operator("Cover the lens.")
        monkeypatch.setattr(sys.stderr, "flush", lambda: None)
        os.close(writing)
        with pytest.raises(Cancelled):
            ask_operator("Uncover the lens.")
