"""Ports whose deadlines depend on what an emulator does, and not on how busy the machine is.

A read comes back empty only after the emulator's thread has had its turn to answer. A read that
brings bytes counts as brief, however long it took. So a stalled thread is never a lost reply.
"""

import threading
import time
from types import SimpleNamespace

from hsiscope_drivers import transport
from hsiscope_drivers.emulators.base import Emulator
from hsiscope_drivers.emulators.cables import TcpCable

_GLANCE_S = 0.005
_PATIENCE_S = 60
# To end the turn under way, accept a connection, and answer a command.
_TURNS_TO_ANSWER = 3


def keep_time_by_emulators(monkeypatch):
    serve, open_wire, clock, cables = Emulator.serve, transport.open_wire, _ThreadClock(), {}

    def serve_counting_turns(emulator, cable=None):
        cable = _CountingCable(cable or TcpCable())
        cables[cable.port] = cables[cable.visa_port] = cable
        return serve(emulator, cable)

    def open_steady_wire(port, visa_library, timeout_s):
        if port not in cables:
            return _SteadyWire(open_wire(port, visa_library, timeout_s), None, clock)
        return _SteadyWire(open_wire(port, visa_library, _PATIENCE_S), cables[port], clock)

    monkeypatch.setattr(Emulator, "serve", serve_counting_turns)
    monkeypatch.setattr(transport, "open_wire", open_steady_wire)
    monkeypatch.setattr(
        transport, "time", SimpleNamespace(monotonic=clock.now_s, perf_counter=clock.now_s)
    )


class _ThreadClock(threading.local):
    listened_s = 0.0

    def now_s(self):
        return self.listened_s


class _CountingCable:
    def __init__(self, cable):
        self._cable, self._turns, self._turned = cable, 0, threading.Condition()

    def __getattr__(self, name):
        return getattr(self._cable, name)

    def read(self, wait_s):
        self._count(1)
        return self._cable.read(wait_s)

    def close(self):
        self._count(float("inf"))
        self._cable.close()

    def await_answer(self):
        with self._turned:
            enough = self._turns + _TURNS_TO_ANSWER
            assert self._turned.wait_for(lambda: self._turns >= enough, _PATIENCE_S)

    def _count(self, turns):
        with self._turned:
            self._turns += turns
            self._turned.notify_all()


class _SteadyWire:
    def __init__(self, wire, cable, clock):
        self._wire, self._cable, self._clock = wire, cable, clock

    def __getattr__(self, name):
        return getattr(self._wire, name)

    def read(self, wait_s):
        start_s = time.perf_counter()
        data = self._wire.read(wait_s)
        if self._cable and not data:
            self._cable.await_answer()
            data = self._wire.read(_GLANCE_S)
        self._clock.listened_s += min(time.perf_counter() - start_s, _GLANCE_S) if data else wait_s
        return data
