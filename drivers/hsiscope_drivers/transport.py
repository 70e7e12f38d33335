"""Commands and replies on any port, with a deadline on every wait and `DeviceError` for faults."""

import re
import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from typing import Annotated

from pydantic import Field

from hsiscope.acquisition.devices import DriverSettings
from hsiscope.core.errors import DeviceError
from hsiscope_drivers.wires import Wire, open_wire

NUMBER = r"[-+]?\d+(?:\.\d*)?"
REPLY_TIMEOUT_S = 1.5
# This is not a `type` alias, from which pydantic would drop the description.
ReplyTimeout = Annotated[float, Field(ge=0.1, le=5, description="How long to wait for each reply.")]

# Longer than the 16 ms for which an FTDI adapter holds bytes back.
_QUIET_S = 0.03
_GLANCE_S = 0.05
_LONGEST_REPLY = 1024
_CHECK = "Check the cable, the power, the baud rate and that this is the right port, and reconnect."


class PortSettings(DriverSettings):
    port: str = Field(
        min_length=1,
        description="A serial port (COM3, /dev/ttyUSB0), socket://HOST:PORT, or a VISA resource "
        "(ASRL3::INSTR, USB0::...::INSTR).",
    )
    visa_library: str | None = Field(
        default=None,
        description="The library for a VISA resource: @py, @ivi or a path. Unset, pyvisa chooses.",
    )
    reply_timeout_s: ReplyTimeout = REPLY_TIMEOUT_S


class Link:
    """One open port.

    A reply is described by a regular expression that matches once all of it has arrived. After a
    failure, whatever is still on its way is thrown out before the next command, so that a late
    reply is not taken for the answer to another question.
    """

    def __init__(self, settings: PortSettings) -> None:
        self._port = settings.port
        self._timeout_s = settings.reply_timeout_s
        self._command = ""
        self._received = ""
        self._in_step = True
        self._wire: Wire | None = None
        try:
            self._wire = open_wire(settings.port, settings.visa_library, self._timeout_s)
        except Exception as error:  # pyvisa-py raises plain Exception.
            raise DeviceError(
                f"Cannot open {self._port} ({error}). Check the port's name, that the device is "
                "plugged in, and that no other program is using it."
            ) from error
        self.is_stream = self._wire.is_stream

    def close(self) -> None:
        wire, self._wire = self._wire, None
        if wire is not None:
            with suppress(Exception):  # An unplugged port may fail even to close.
                wire.close()

    def set_baud(self, baud: int) -> None:
        with self._using_wire() as wire:
            wire.set_baud(baud)

    def send(self, command: str) -> None:
        if not self._in_step:
            self.discard_input()
        self._command = command
        with self._using_wire() as wire:
            wire.write(command.encode("ascii"))

    def ask(self, command: str, reply: str) -> str:
        self.send(command)
        return self.receive(reply)

    def receive(self, reply: str) -> str:
        waited_s = 0.0
        while (text := self._take(reply, is_late=waited_s >= self._timeout_s)) is None:
            waited_s += self._read_more(self._timeout_s)
        return text

    def await_reply(self, reply: str, timeout_s: float | None = None) -> Generator[None, None, str]:
        """Like `receive`, for a reply that may be slow: yields every so often until it is in.

        Only time spent listening counts, since a reply may lie unread while the caller is away.
        """
        timeout_s = timeout_s or self._timeout_s
        waited_s = yielded_at_s = 0.0
        while (text := self._take(reply, is_late=waited_s >= timeout_s)) is None:
            if waited_s - yielded_at_s >= _GLANCE_S:
                yield
                yielded_at_s = waited_s
            waited_s += self._read_more(_GLANCE_S)
        return text

    def parse(self, form: str, text: str) -> re.Match[str]:
        """Match the whole of a reply, or report it as garbled."""
        if match := re.fullmatch(form, text, re.ASCII):
            return match
        raise self._fault(f"gave the garbled reply {text[:40]!a}")

    def discard_input(self) -> None:
        """Throw away what arrives until the line is quiet."""
        self._received = ""
        deadline_s = time.monotonic() + self._timeout_s
        with self._using_wire() as wire:
            # Reading from an idle message-based instrument is itself an error to it.
            if wire.is_stream or not self._in_step:
                while wire.read(_QUIET_S):
                    if time.monotonic() > deadline_s:
                        raise DeviceError(f"{self._port} does not stop sending. {_CHECK}")
        self._in_step = True

    def _take(self, reply: str, is_late: bool) -> str | None:
        if match := re.match(reply, self._received, re.DOTALL | re.ASCII):
            self._received = self._received[match.end() :]
            return match[0]
        if len(self._received) > _LONGEST_REPLY or (is_late and self._received):
            raise self._fault(f"gave the incomplete or garbled reply {self._received[:40]!a}")
        if is_late:
            raise self._fault("gave no reply")
        return None

    def _read_more(self, wait_s: float) -> float:
        """Returns how long it listened."""
        start_s = time.perf_counter()
        with self._using_wire() as wire:
            data = wire.read(wait_s)
        self._received += data.decode("latin-1")
        # A port's timer can run out a little before this one.
        return max(time.perf_counter() - start_s, 0 if data else wait_s)

    def _fault(self, what: str) -> DeviceError:
        self._in_step = False
        return DeviceError(f"{self._port} {what} to {self._command.strip()!a}. {_CHECK}")

    @contextmanager
    def _using_wire(self) -> Iterator[Wire]:
        if self._wire is None:
            raise DeviceError(f"{self._port} has been closed. Connect the device again.")
        try:
            yield self._wire
        except DeviceError:
            raise
        except Exception as error:  # OSError, termios.error, VisaIOError, USBError and more.
            self._in_step = False
            raise DeviceError(
                f"Lost the connection to {self._port} ({error}). Check the cable and the power, "
                "and reconnect."
            ) from error
