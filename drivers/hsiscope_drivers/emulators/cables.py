"""The device's end of a connection: a pseudo-terminal, or TCP on the loopback interface."""

import os
import select
import socket
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Protocol

_CHUNK_BYTES = 4096


class Cable(Protocol):
    #: What a driver's `port` setting takes, directly and through pyvisa-py.
    port: str
    visa_port: str

    def set_plugged(self, is_plugged: bool) -> None: ...

    def runs_at(self, baud: int) -> bool: ...

    def read(self, wait_s: float) -> bytes: ...

    def write(self, data: bytes) -> None:
        """Like a real device, loses what the host has no room for."""

    def close(self) -> None: ...


class TcpCable:
    def __init__(self) -> None:
        # The port stays bound while unplugged, so that no other program can take its number.
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._host: socket.socket | None = None
        self._is_plugged = True
        number = self._listener.getsockname()[1]
        self.port = f"socket://127.0.0.1:{number}"
        self.visa_port = f"TCPIP::127.0.0.1::{number}::SOCKET"

    def set_plugged(self, is_plugged: bool) -> None:
        self._is_plugged = is_plugged
        if not is_plugged:
            self._hang_up()

    def runs_at(self, baud: int) -> bool:
        return True

    def read(self, wait_s: float) -> bytes:
        if not select.select([self._host or self._listener], [], [], wait_s)[0]:
            return b""
        with suppress(OSError):
            if self._host is None:
                self._host = self._listener.accept()[0]
                self._host.setblocking(False)
                self._host.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
                if self._is_plugged:
                    return b""
            elif data := self._host.recv(_CHUNK_BYTES):
                return data
        self._hang_up()
        return b""

    def write(self, data: bytes) -> None:
        if self._host is not None:
            with suppress(OSError):
                self._host.send(data)

    def close(self) -> None:
        self._hang_up()
        self._listener.close()

    def _hang_up(self) -> None:
        if self._host is not None:
            self._host.close()
            self._host = None


if sys.platform != "win32":
    import termios
    import tty

    class PtyCable:
        """Its port is a link, which like a USB adapter's goes and comes back under one name."""

        def __init__(self) -> None:
            self._folder = tempfile.TemporaryDirectory(prefix="hsiscope-")
            self._link = Path(self._folder.name, "tty")
            # The host's end is held open too, or the device's would fail between connections.
            self._ends: tuple[int, int] | None = None
            self.port = str(self._link)
            self.visa_port = f"ASRL{self._link}::INSTR"
            self.set_plugged(True)

        def set_plugged(self, is_plugged: bool) -> None:
            if is_plugged and self._ends is None:
                device, host = self._ends = os.openpty()
                tty.setraw(host)
                os.set_blocking(device, False)
                self._link.symlink_to(os.ttyname(host))
            elif not is_plugged and self._ends is not None:
                self._link.unlink()
                for end in self._ends:
                    os.close(end)
                self._ends = None

        def runs_at(self, baud: int) -> bool:
            speed: int = getattr(termios, f"B{baud}")
            return self._ends is not None and termios.tcgetattr(self._ends[1])[tty.OSPEED] == speed

        def read(self, wait_s: float) -> bytes:
            if self._ends is None:
                time.sleep(wait_s)
            elif select.select([self._ends[0]], [], [], wait_s)[0]:
                with suppress(BlockingIOError):  # The host may have flushed it since.
                    return os.read(self._ends[0], _CHUNK_BYTES)
            return b""

        def write(self, data: bytes) -> None:
            if self._ends is not None:
                with suppress(BlockingIOError):
                    os.write(self._ends[0], data)

        def close(self) -> None:
            self.set_plugged(False)
            self._folder.cleanup()
