"""Holding a scan part-way, so that a test can interrupt it however slow the machine is."""

import os
from contextlib import contextmanager
from pathlib import Path

from hsiscope.processes.instrument import InstrumentService
from tests.bench import on_nth_call

HELD_BANDS = 3


def _gate():
    # Not by way of the window's modules, which would bring Qt into the instruments' process.
    return Path(os.environ["HSISCOPE_HOME"]) / "hold"


@contextmanager
def sweeps_held():
    """Meanwhile, a scan waits after `HELD_BANDS` until it is cancelled."""
    _gate().touch()
    yield
    _gate().unlink()


class HoldableInstruments(InstrumentService):
    def _runner(self, protocol):
        def wait_first(expose, exposure_ms):
            while _gate().exists() and not self._link.cancel.wait(0.02):
                pass
            return expose(exposure_ms)

        runner = super()._runner(protocol)
        on_nth_call(runner, "_expose", HELD_BANDS + 1, wait_first)
        return runner
