"""Bytes to and from a port, over pyserial, TCP or VISA. Faults come out as each library's own."""

import socket
from contextlib import suppress
from typing import Protocol, cast
from urllib.parse import urlsplit

import serial

_CHUNK_BYTES = 256


class Wire(Protocol):
    #: False on USBTMC, GPIB and the like, which pass whole messages and only when asked.
    is_stream: bool

    def set_baud(self, baud: int) -> None:
        """Has no effect where there is no serial line."""

    def write(self, data: bytes) -> None: ...

    def read(self, wait_s: float) -> bytes:
        """Return as soon as anything arrives, or nothing after `wait_s`."""

    def close(self) -> None: ...


def open_wire(port: str, visa_library: str | None, timeout_s: float) -> Wire:
    if port.lower().startswith("socket://"):
        return _SocketWire(port, timeout_s)
    if "::" in port:
        return _VisaWire(port, visa_library, timeout_s)
    return _SerialWire(port, timeout_s)


class _SerialWire:
    is_stream = True

    def __init__(self, port: str, timeout_s: float) -> None:
        # Without `exclusive`, POSIX lets two programs share a port and split its replies.
        self._port = serial.serial_for_url(
            port, timeout=timeout_s, write_timeout=timeout_s, exclusive=True
        )

    def set_baud(self, baud: int) -> None:
        self._port.baudrate = baud

    def write(self, data: bytes) -> None:
        self._port.write(data)

    def read(self, wait_s: float) -> bytes:
        if self._port.timeout != wait_s:  # Setting it reconfigures the port.
            self._port.timeout = wait_s
        first = self._port.read(1)
        return first + self._port.read(self._port.in_waiting)

    def close(self) -> None:
        self._port.close()


class _SocketWire:
    """Takes pyserial's socket:// address.

    pyserial's own handler leaves Nagle's delay on, cannot say how much is waiting, and sleeps for
    0.3 s on closing.
    """

    is_stream = True

    def __init__(self, url: str, timeout_s: float) -> None:
        address = urlsplit(url)
        if not address.hostname or not address.port:
            raise ValueError("expected socket://HOST:PORT")
        self._socket = socket.create_connection((address.hostname, address.port), timeout_s)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)

    def set_baud(self, baud: int) -> None:
        pass

    def write(self, data: bytes) -> None:
        self._socket.sendall(data)

    def read(self, wait_s: float) -> bytes:
        self._socket.settimeout(wait_s)
        try:
            data = self._socket.recv(_CHUNK_BYTES)
        except TimeoutError:
            return b""
        if not data:
            raise ConnectionError("the other end hung up")
        return data

    def close(self) -> None:
        self._socket.close()


class _VisaWire:
    def __init__(self, name: str, library: str | None, timeout_s: float) -> None:
        import pyvisa
        from pyvisa.resources import MessageBasedResource, SerialInstrument, TCPIPSocket

        # The manager is one per library, and closing it would close other devices' resources.
        manager = pyvisa.ResourceManager(library or "")
        resource = manager.open_resource(name, open_timeout=round(timeout_s * 1000))
        self._resource = cast(MessageBasedResource, resource)
        self._serial = resource if isinstance(resource, SerialInstrument) else None
        self._write_timeout_s = timeout_s
        self._timeout_s: float | None = None
        self.is_stream = isinstance(resource, SerialInstrument | TCPIPSocket)
        if not self.is_stream:
            # Device clear drops a reply that was never collected. Not every back end has it.
            with suppress(Exception):
                resource.clear()

    def set_baud(self, baud: int) -> None:
        if self._serial is not None:
            self._serial.baud_rate = baud

    def write(self, data: bytes) -> None:
        self._set_timeout(self._write_timeout_s)
        self._resource.write_raw(data)

    def read(self, wait_s: float) -> bytes:
        from pyvisa import VisaIOError
        from pyvisa.constants import StatusCode

        self._set_timeout(wait_s)
        # A VISA read that times out loses what it had, and some replies have no terminator.
        count = 1 if self.is_stream else _CHUNK_BYTES
        try:
            return self._resource.read_bytes(count, break_on_termchar=True)
        except VisaIOError as error:
            if error.error_code != StatusCode.error_timeout:
                raise
            return b""

    def close(self) -> None:
        self._resource.close()

    def _set_timeout(self, timeout_s: float) -> None:
        if timeout_s != self._timeout_s:
            self._resource.timeout = timeout_s * 1000
            self._timeout_s = timeout_s
