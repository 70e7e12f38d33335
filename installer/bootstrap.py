"""Set hsiscope up in `.venv` and run it. Needs only Python 3.11 or later.

python installer/bootstrap.py run [hsiscope's arguments]
python installer/bootstrap.py test [pytest's arguments]
python installer/bootstrap.py bundle
"""

import hashlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
PINS = ROOT / "installer" / "pins.txt"
# Each action's extra, and the module that it runs.
ACTIONS = {
    "run": ("all", "hsiscope"),
    "test": ("dev", "pytest"),
    "bundle": ("bundle", "installer.build"),
}

# Debian names a library's package after its file, except for these.
DEBIAN_EXCEPTIONS = {
    "libglib-2.0-0": "libglib2.0-0",
    "libgthread-2.0-0": "libglib2.0-0",
}


def install(extra: str) -> None:
    """Install the pinned versions, unless they are what was installed last time."""
    wanted = hashlib.sha256(
        PINS.read_bytes() + (ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)
    )
    stamp = ENVIRONMENT / f"installed-{extra}"
    if PYTHON.exists() and stamp.exists() and stamp.read_text() == wanted.hexdigest():
        return
    print(f"Installing hsiscope into {ENVIRONMENT}. This takes a few minutes.", file=sys.stderr)
    if subprocess.call([sys.executable, "-m", "venv", ENVIRONMENT], stdout=sys.stderr):
        sys.exit("Cannot make a virtual environment. On Debian: sudo apt-get install python3-venv")
    pip: list[str | Path] = [PYTHON, "-m", "pip", "install", "--quiet", "--constraint"]
    # Relative paths, because pip mistakes some characters of a folder's name for its own syntax.
    if subprocess.call(
        [*pip, PINS.relative_to(ROOT), "-e", f".[{extra}]"], cwd=ROOT, stdout=sys.stderr
    ):
        sys.exit("Installing failed, for the reason above. Check the network and run this again.")
    stamp.write_text(wanted.hexdigest())


def missing_qt_libraries(platform_plugin: str) -> list[str]:
    """The system libraries that Qt's wheel needs and this Linux lacks."""
    if sys.platform != "linux" or not shutil.which("ldd"):
        return []
    qt = "lib*/python*/site-packages/PySide6/Qt"
    parts = (f"{qt}/lib/libQt6Widgets.so.6", f"{qt}/plugins/platforms/libq{platform_plugin}.so")
    files = [file for part in parts for file in ENVIRONMENT.glob(part)]
    report = subprocess.run(["ldd", *files], capture_output=True, text=True).stdout
    return sorted(set(re.findall(r"(\S+) => not found", report)))


def install_line(libraries: list[str]) -> str:
    if shutil.which("dnf"):
        return "sudo dnf install " + " ".join(f"'{each}()(64bit)'" for each in libraries)
    names = (re.sub(r"(?<=\d)\.so\.", "-", each).replace(".so.", "").lower() for each in libraries)
    packages = {DEBIAN_EXCEPTIONS.get(name, name) for name in names}
    return "sudo apt-get install " + " ".join(sorted(packages))


def main(arguments: list[str]) -> int:
    if not arguments or arguments[0] not in ACTIONS:
        sys.exit(__doc__)
    if sys.version_info < (3, 11):  # noqa: UP036 (this script is what an old Python meets first)
        sys.exit(f"hsiscope needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
    action, *rest = arguments
    extra, module = ACTIONS[action]
    install(extra)
    if missing := missing_qt_libraries("offscreen" if action == "test" else "xcb"):
        advice = f"The window needs {', '.join(missing)}. Install with:\n  {install_line(missing)}"
        if action != "run" or not rest:
            sys.exit(advice)
        print(advice, file=sys.stderr)  # subcommands work without them
    folder = None if action == "run" else ROOT
    with subprocess.Popen([PYTHON, "-P", "-m", module, *rest], cwd=folder) as process:
        while True:
            try:
                return process.wait()
            except KeyboardInterrupt:
                continue  # hsiscope got the Ctrl-C too, and needs a moment to close the shutter


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
