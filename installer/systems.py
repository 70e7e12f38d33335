"""The systems for which every pinned library has a wheel. `update_pins` checks this list."""

from __future__ import annotations

import platform
import sys
from typing import NamedTuple


class System(NamedTuple):
    """A supported system, as uv names it when choosing a Python and when choosing wheels."""

    python_build: str
    wheel_platform: str


WINDOWS = System("windows-x86_64-none", "x86_64-pc-windows-msvc")
MACOS = System("macos-aarch64-none", "aarch64-apple-darwin")
OLDEST_MACOS = 14
# Qt's wheels set these limits.
OLDEST_GLIBC = {"x86_64": (2, 34), "aarch64": (2, 39)}
LINUX = {
    machine: System(f"linux-{machine}-gnu", f"{machine}-manylinux_{major}_{minor}")
    for machine, (major, minor) in OLDEST_GLIBC.items()
}
SYSTEMS = (WINDOWS, MACOS, *LINUX.values())

# macOS 14 has the kernel Darwin 23.
_DARWIN_MINUS_MACOS = 9


def this_system() -> System:
    """Identify this computer, or exit with the reason why hsiscope cannot run on it."""
    name, machine = platform.system(), platform.machine()
    if name == "Windows":
        # Windows on Arm has no torch of its own, but it runs the x86-64 Python.
        if machine.upper() not in ("AMD64", "ARM64"):
            sys.exit("hsiscope cannot run on 32-bit Windows: torch has no wheel for it.")
        return WINDOWS
    if name == "Darwin":
        return _this_mac()
    if name == "Linux" and machine in LINUX:
        return _this_linux(machine)
    sys.exit(f"hsiscope cannot run on {name} ({machine}): torch has no wheel for it.")


def _this_mac() -> System:
    # The kernel is asked, because an Intel or old Python misreports the processor and the release.
    if "ARM64" not in platform.version():
        sys.exit("hsiscope cannot run on an Intel Mac: torch has no wheel for it.")
    release = int(platform.release().partition(".")[0]) - _DARWIN_MINUS_MACOS
    if release < OLDEST_MACOS:
        sys.exit(
            f"hsiscope cannot run on macOS {release}: torch and Qt have wheels only for "
            f"macOS {OLDEST_MACOS} or later."
        )
    return MACOS


def _this_linux(machine: str) -> System:
    library, version = platform.libc_ver()
    oldest = OLDEST_GLIBC[machine]
    if library != "glibc" or tuple(map(int, version.split(".")[:2])) < oldest:
        found = f"glibc {version}" if library == "glibc" else "no glibc"
        sys.exit(
            f"hsiscope cannot run on this Linux, which has {found}: Qt's wheel for {machine} "
            f"needs glibc {oldest[0]}.{oldest[1]} or later."
        )
    return LINUX[machine]
