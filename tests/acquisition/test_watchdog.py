import _thread
import queue
import signal
import threading
import time
from types import SimpleNamespace

import pytest

from hsiscope.acquisition import watchdog
from hsiscope.acquisition.operator import await_answer
from hsiscope.acquisition.watchdog import Watched
from hsiscope.core.errors import DeviceError


@pytest.fixture(autouse=True)
def ctrl_c_is_heard():
    """A shell starts its background jobs with Ctrl-C ignored."""
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, earlier)


def interrupt_soon():
    """Ctrl-C as Windows gives it, and as any system does when another thread takes the signal."""
    threading.Timer(0.05, _thread.interrupt_main).start()


def test_an_interruption_that_wakes_nobody_still_ends_the_wait_for_a_device(monkeypatch):
    monkeypatch.setattr(watchdog, "_ABANDONED_GRACE_S", 0.01)
    shutter = Watched("Shutter", lambda: SimpleNamespace(timeout_s=30, close=list), 30)
    confirmed, started_s = threading.Event(), time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        shutter.call(lambda _: (interrupt_soon(), confirmed.wait()))
    assert time.monotonic() - started_s < 15
    with pytest.raises(DeviceError, match="not responding"):
        shutter.call(lambda _: None)
    confirmed.set()
    shutter.close()


def test_an_interruption_that_wakes_nobody_still_ends_the_wait_for_the_operator(monkeypatch):
    monkeypatch.setattr("hsiscope.acquisition.operator.OPERATOR_WAIT_S", 30)
    started_s = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        await_answer("Swap the heads.", interrupt_soon, queue.SimpleQueue())
    assert time.monotonic() - started_s < 15


def test_a_device_that_is_still_closing_refuses_a_call_and_is_closed_once():
    may_finish, closings = threading.Event(), queue.SimpleQueue()
    device = SimpleNamespace(timeout_s=0.01, close=lambda: closings.put(may_finish.wait()))
    shutter = Watched("Shutter", lambda: device, 30)
    shutter.close()
    with pytest.raises(DeviceError, match="Shutter: it is disconnected"):
        shutter.call(lambda _: None)
    may_finish.set()
    assert closings.get(timeout=30)
    shutter.close()
    assert closings.empty()
