# A self-contained folder with the window, the command line, the drivers and the demo model.
# Run through build.py, which first makes the icon and the licence file.
import re
import sys
from importlib.metadata import version
from pathlib import Path

from PyInstaller.depend.bindepend import get_imports
from PyInstaller.utils.hooks import collect_data_files, collect_submodules, copy_metadata

ROOT = Path(SPECPATH).parent
ICON = str(ROOT / "build" / "hsiscope.ico")

# Drivers, worker services, VISA back ends and codecs are all imported by name at run time.
BY_NAME = ["hsiscope", "hsiscope_drivers", "pyvisa_py", "serial.urlhandler", "imagecodecs"]
# Present in a developer's environment, and not needed. Readline is also GPL.
LEFT_OUT = "colour hypothesis mm_test_adapters mypy pytest readline spectral tkinter".split()
# Torch ships its own test programs and headers. It does look for its shared-memory manager.
UNUSED_FILES = r"torch/(test/|include/|bin/(?!torch_shm_manager))"

analysis = Analysis(
    [str(ROOT / "hsiscope" / "__main__.py")],
    pathex=[str(ROOT), str(ROOT / "drivers"), str(ROOT / "resources")],
    hiddenimports=[name for package in BY_NAME for name in collect_submodules(package)],
    datas=[
        *collect_data_files("hsiscope_resources"),
        *collect_data_files("hsiscope"),
        *copy_metadata("hsiscope", recursive=True),
    ],
    excludes=LEFT_OUT,
    hooksconfig={"matplotlib": {"backends": ["Agg", "pdf", "svg"]}},
)
for files in (analysis.binaries, analysis.datas):
    files[:] = [each for each in files if not re.match(UNUSED_FILES, Path(each[0]).as_posix())]
# A Python may bring libraries of its own, such as conda's expat. PyInstaller keeps one file of
# each name, and the system's older copy, found through Qt, would break the standard library.
pythons_own = {
    name: path
    for module, source, _ in analysis.binaries
    if "lib-dynload" in module
    for name, path in get_imports(source)
    if path
}
analysis.binaries[:] = [
    (name, pythons_own.get(name, source) if kind == "BINARY" else source, kind)
    for name, source, kind in analysis.binaries
]
archive = PYZ(analysis.pure)


def program(name, console):
    return EXE(archive, analysis.scripts, exclude_binaries=True, name=name, console=console, icon=ICON)


# Windows and macOS fix for each program whether it has a terminal, so they get one of each kind.
programs = [program("hsiscope", console=True)]
if sys.platform != "linux":
    programs.insert(0, program("hsiscope-window", console=False))
folder = COLLECT(*programs, analysis.binaries, analysis.datas, name="hsiscope")
if sys.platform == "darwin":
    BUNDLE(
        folder,
        name="hsiscope.app",
        icon=ICON,
        version=version("hsiscope"),
        info_plist={"LSBackgroundOnly": False},
    )
