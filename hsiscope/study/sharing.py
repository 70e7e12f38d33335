"""One writer at a time for a study on a network drive, where file locks cannot be trusted."""

import atexit
import getpass
import json
import multiprocessing
import os
import platform
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import psutil

from hsiscope.core.errors import StudyError
from hsiscope.study.folder import CLAIM_FILE

_NETWORK_FILE_SYSTEMS = (
    *("nfs", "cifs", "smb", "afp", "afs", "webdav", "davfs", "ceph", "lustre", "gpfs", "beegfs"),
    *("fuse.sshfs", "fuse.rclone", "fuse.gvfsd", "fuse.glusterfs"),
)


@cache
def is_on_network(folder: Path) -> bool:
    """`folder` must be resolved, which on Windows turns a mapped drive into its server's name."""
    if folder.drive.startswith("\\\\"):
        return True
    around = [m for m in psutil.disk_partitions(all=True) if folder.is_relative_to(m.mountpoint)]
    mount = max(reversed(around), key=lambda each: len(each.mountpoint), default=None)
    return mount is not None and mount.fstype.lower().startswith(_NETWORK_FILE_SYSTEMS)


class WriterClaim:
    """A file that names the one program that may write, from its first change until it ends.

    A program is a main process together with the workers that it started.
    """

    def __init__(self, folder: Path) -> None:
        self._path = folder / CLAIM_FILE
        parent = multiprocessing.parent_process()
        self._program = _program(parent.pid if parent and parent.pid else os.getpid())
        if parent is None:
            atexit.register(self.release)

    @property
    def is_held(self) -> bool:
        return self._holder() == self._program

    def rival(self) -> str | None:
        """Who else holds the claim, in words. A program that has died on this computer does not."""
        holder = self._holder()
        if holder is None or holder == self._program:
            return None
        if holder.get("computer") == self._program["computer"]:
            try:
                if _program(holder["process"])["started"] != holder["started"]:
                    return None
            except psutil.NoSuchProcess:
                return None
        return f"{holder.get('user', 'someone')} on {holder.get('computer', 'another computer')}"

    def take(self) -> None:
        holder = self._holder()
        if holder == self._program:
            return
        if not self.rival():
            if holder is not None:
                self._path.unlink(missing_ok=True)
            with suppress(FileExistsError), self._path.open("x", encoding="utf-8") as file:
                json.dump(self._program, file)
        if not self.is_held:
            raise StudyError(
                f"The study is on a network drive, where only one program may change it, and "
                f"{self.rival() or 'another program'} is doing so. Close hsiscope there. If that "
                f"computer has crashed, delete {self._path}."
            )

    def release(self) -> None:
        with suppress(OSError):
            if self.is_held:
                self._path.unlink()

    def _holder(self) -> dict[str, Any] | None:
        try:
            return dict(json.loads(self._path.read_bytes()))
        except FileNotFoundError:
            return None
        except ValueError, TypeError:  # its maker is still writing it
            return {}


def _program(pid: int) -> dict[str, Any]:
    started = round(psutil.Process(pid).create_time())
    return {
        "computer": platform.node(),
        "user": getpass.getuser(),
        "process": pid,
        "started": started,
    }
