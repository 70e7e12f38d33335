"""What every emulator shares: a queue of command lines, switches for faults, and a thread."""

import re
import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import ClassVar, Self

from hsiscope.acquisition.devices import Clock
from hsiscope_drivers.emulators.cables import Cable, TcpCable

_TICK_S = 0.005
_BABBLE = b"\xfe\xfd" * 8


def ignore(*_: object) -> None:
    """The hook of an emulator that is wired to nothing."""


@dataclass
class _ReplyFault:
    spoil: Callable[[str], str]
    command_prefix: str
    skip: int


@dataclass(kw_only=True, eq=False)
class Emulator(ABC):
    """A device as bytes in and bytes out: `feed` it directly, or `serve` it on a cable.

    Subclasses' fields are the device's state and quirks, and may be changed while it is served.
    """

    #: Bytes that end a command, and bytes that are acted on at once without a terminator.
    terminator: str = "\r"
    immediate_bytes: ClassVar[str] = ""

    clock: Clock = field(default_factory=Clock)
    #: A host at another speed is not understood. Only a pseudo-terminal has a speed.
    baud: int = 9600
    echoes: bool = False
    #: Hear nothing and say nothing, with the port still there.
    silent: bool = False
    #: Send noise without end, and nothing else.
    babbling: bool = False

    def __post_init__(self) -> None:
        #: The latest commands carried out, oldest first.
        self.commands: deque[str] = deque(maxlen=1000)
        self._line = ""
        self._queue: deque[str] = deque()
        self._busy_until_s = self.clock.now_s()
        self._fault: _ReplyFault | None = None
        self._is_plugged = self._should_be_plugged = True
        self._plug_changed = threading.Condition()
        self._stopping = threading.Event()
        self._thread: threading.Thread | None = None

    @abstractmethod
    def _answer(self, command: str) -> str:
        """Carry out one command and return what follows its echo."""

    def _answer_at_once(self, byte: str) -> str:
        return ""

    def feed(self, data: bytes) -> bytes:
        """Take bytes from the host, and return whatever the device has to say by now."""
        if self.silent or self.babbling:
            return _BABBLE if self.babbling else b""
        output = self._work_off_queue()
        ends = re.escape(self.terminator + self.immediate_bytes)
        for piece in re.findall(f"[^{ends}]*[{ends}]|[^{ends}]+", data.decode("latin-1")):
            echo = piece if self.echoes else ""
            self._line += piece
            if piece[-1] in self.immediate_bytes:
                self._line = self._line[:-1]
                output += self._spoiled(piece[-1], echo + self._answer_at_once(piece[-1]))
            elif piece[-1] == self.terminator:
                command, self._line = self._line.strip(), ""
                if self._is_busy():
                    self._queue.append(command)
                    output += self._spoiled(command, echo)
                else:
                    output += self._carry_out(command, echo)
            else:
                output += echo
        return output.encode("latin-1")

    def drop_reply(self, to: str = "", skip: int = 0) -> None:
        """Carry out a command that starts with `to` but lose its reply, after `skip` good ones."""
        self._fault = _ReplyFault(lambda _: "", to, skip)

    def garble_reply(self, to: str = "", skip: int = 0) -> None:
        """Like `drop_reply`, but all except the reply's line ends and prompt becomes noise."""
        self._fault = _ReplyFault(lambda text: "\xfe" + re.sub("[^\r\n> ]", "\xfe", text), to, skip)

    def unplug(self) -> None:
        """Break the connection and refuse new ones. The device keeps its power and its state."""
        self._plug(False)

    def plug_in(self) -> None:
        self._plug(True)

    def serve(self, cable: Cable | None = None) -> Self:
        """Answer at `port` and `visa_port` until stopped, by default on loopback TCP."""
        cable = cable or TcpCable()
        self.port, self.visa_port = cable.port, cable.visa_port
        self._thread = threading.Thread(
            target=self._serve, args=(cable,), name=type(self).__name__, daemon=True
        )
        self._thread.start()
        return self

    def stop(self) -> None:
        self._stopping.set()
        if self._thread is not None:
            self._thread.join(timeout=5)

    def _is_busy(self) -> bool:
        return bool(self._queue) or self.clock.now_s() < self._busy_until_s

    def _occupy(self, duration_s: float) -> None:
        """Hold later commands in the queue for a while."""
        self._busy_until_s = self.clock.now_s() + duration_s

    def _work_off_queue(self) -> str:
        output = ""
        while self._queue and self.clock.now_s() >= self._busy_until_s:
            output += self._carry_out(self._queue.popleft(), echo="")
        return output

    def _carry_out(self, command: str, echo: str) -> str:
        self.commands.append(command)
        return self._spoiled(command, echo + self._answer(command))

    def _spoiled(self, command: str, reply: str) -> str:
        fault = self._fault
        if fault is None or not reply or not command.startswith(fault.command_prefix):
            return reply
        if fault.skip > 0:
            fault.skip -= 1
            return reply
        self._fault = None
        return fault.spoil(reply)

    def _plug(self, is_plugged: bool) -> None:
        # Only the serving thread touches the cable.
        with self._plug_changed:
            self._should_be_plugged = is_plugged
            self._plug_changed.wait_for(
                lambda: self._is_plugged == is_plugged or self._stopping.is_set(), timeout=5
            )

    def _serve(self, cable: Cable) -> None:
        try:
            while not self._stopping.is_set():
                with self._plug_changed:
                    self._is_plugged = self._should_be_plugged
                    cable.set_plugged(self._is_plugged)
                    self._plug_changed.notify_all()
                data = cable.read(_TICK_S)
                if data and not cable.runs_at(self.baud):
                    cable.write(b"\xfe")
                elif output := self.feed(data):
                    cable.write(output)
        finally:
            cable.close()
