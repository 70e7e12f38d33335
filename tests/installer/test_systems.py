import platform
import subprocess
import sys
from types import SimpleNamespace

import pytest

from installer import actions, qt_libraries
from installer.systems import this_system

INTEL = "Darwin Kernel Version 24.1.0: root:xnu-11215.41.3~2/RELEASE_X86_64"
APPLE = "Darwin Kernel Version 24.1.0: root:xnu-11215.41.3~2/RELEASE_ARM64_T6000"


@pytest.fixture
def identify(monkeypatch):
    def identify(system, machine, release="", version="", libc_ver=("", "")):
        monkeypatch.setattr(platform, "system", lambda: system)
        monkeypatch.setattr(platform, "machine", lambda: machine)
        monkeypatch.setattr(platform, "release", lambda: release)
        monkeypatch.setattr(platform, "version", lambda: version)
        monkeypatch.setattr(platform, "libc_ver", lambda: libc_ver)
        return this_system()

    return identify


@pytest.mark.parametrize(
    ("computer", "python_build"),
    [
        (("Windows", "AMD64"), "windows-x86_64-none"),
        (("Windows", "ARM64"), "windows-x86_64-none"),
        (("Darwin", "arm64", "23.0.0", APPLE), "macos-aarch64-none"),
        (("Darwin", "x86_64", "25.1.0", APPLE), "macos-aarch64-none"),  # under Rosetta
        (("Linux", "x86_64", "", "", ("glibc", "2.34")), "linux-x86_64-gnu"),
        (("Linux", "aarch64", "", "", ("glibc", "2.40.9000")), "linux-aarch64-gnu"),
    ],
)
def test_a_supported_system_gets_the_python_that_has_wheels(identify, computer, python_build):
    assert identify(*computer).python_build == python_build


@pytest.mark.parametrize(
    ("computer", "cause"),
    [
        (("Darwin", "x86_64", "24.1.0", INTEL), "Intel Mac: torch"),
        (("Darwin", "arm64", "22.6.0", APPLE), "macOS 13: .* macOS 14 or later"),
        (("Windows", "x86"), "32-bit Windows"),
        (("Linux", "x86_64", "", "", ("glibc", "2.4")), "has glibc 2.4: .* 2.34 or later"),
        (("Linux", "aarch64", "", "", ("glibc", "2.36")), "has glibc 2.36: .* 2.39 or later"),
        (("Linux", "x86_64", "", "", ("musl", "1.2.5")), "no glibc"),
        (("Linux", "armv7l"), r"Linux \(armv7l\)"),
        (("FreeBSD", "amd64"), "FreeBSD"),
    ],
)
def test_an_unsupported_system_is_named(identify, computer, cause):
    with pytest.raises(SystemExit, match=cause):
        identify(*computer)


def test_missing_libraries_are_named_with_their_packages(monkeypatch):
    report = (
        "\tlibEGL.so.1 => not found\n\tlibc.so.6 => /lib/libc.so.6 (0x7f)\n"
        "\tlibxcb-cursor.so.0 => not found\n\tlibxkbcommon-x11.so.0 => not found\n"
        "\tlibglib-2.0.so.0 => not found\n\tlibdbus-1.so.3 => not found\n\tlibEGL.so.1 => not found"
    )
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setattr(subprocess, "run", lambda *_, **__: SimpleNamespace(stdout=report))
    monkeypatch.setattr(qt_libraries.shutil, "which", lambda name: name != "dnf")
    monkeypatch.setattr(actions, "install", lambda extra: None)
    with pytest.raises(SystemExit) as stopped:
        actions.main(["run"], usage="")
    assert str(stopped.value).endswith(
        "sudo apt-get install libdbus-1-3 libegl1 libglib2.0-0 libxcb-cursor0 libxkbcommon-x11-0"
    )
