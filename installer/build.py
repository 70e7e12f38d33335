"""Build the self-contained application in `dist/hsiscope`, then check that it works."""

import shutil
import subprocess
import sys
import sysconfig
from importlib.metadata import distributions
from pathlib import Path

from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgRenderer

from hsiscope_resources import ICON
from installer.check_bundle import check_bundle
from installer.uv import BUILD, ROOT

HERE = Path(__file__).parent
DIST = ROOT / "dist"
BUNDLE = DIST / "hsiscope"

_ICON_PX = 256
_LICENCE_WORDS = ("licen", "copying", "notice")


def draw_icon() -> None:
    image = QImage(_ICON_PX, _ICON_PX, QImage.Format.Format_ARGB32)
    image.fill(Qt.GlobalColor.transparent)
    with QPainter(image) as painter:
        QSvgRenderer(str(ICON)).render(painter)
    image.save(str(BUILD / "hsiscope.png"))
    Image.open(BUILD / "hsiscope.png").save(BUILD / "hsiscope.ico")


def licence_text() -> str:
    """The licence of every package that put a file in the bundle, as its makers worded it."""
    listing = "".join(
        path.read_text("utf-8") for path in (BUILD / "hsiscope").glob("Analysis*.toc")
    )
    listing = listing.replace("\\\\", "/")
    sections = []
    for package in sorted(distributions(), key=lambda each: each.name.lower()):
        files = package.files or []
        tops = {file.parts[0] for file in files if file.suffix in (".py", ".so", ".pyd")}
        if package.name == "hsiscope" or not any(f"site-packages/{top}" in listing for top in tops):
            continue
        about = package.metadata
        named = about.get_all("License-Expression") or about.get_all("License") or ["see below"]
        texts = [
            Path(str(file.locate())).read_text("utf-8", errors="replace")
            for file in files
            if any(word in file.name.lower() for word in _LICENCE_WORDS)
            and ".py" not in file.suffix
        ]
        sections.append("\n\n".join([f"{package.name} {package.version}: {named[0]}", *texts]))
    # Python keeps its licence beside the standard library, or on Windows in its own folder.
    homes = (Path(sysconfig.get_path("stdlib")), Path(sys.base_prefix))
    texts = [file.read_text("utf-8") for home in homes for file in home.glob("LICENSE*")]
    sections.append("\n\n".join([f"Python {sys.version.split()[0]}: PSF-2.0", *texts]))
    return f"\n\n{'=' * 79}\n".join(["hsiscope includes the following software.", *sections])


def main() -> None:
    BUILD.mkdir(exist_ok=True)
    draw_icon()
    places = ["--workpath", BUILD, "--distpath", DIST]
    command = [sys.executable, "-m", "PyInstaller", "--noconfirm", *places, HERE / "hsiscope.spec"]
    subprocess.run(list(map(str, command)), check=True)
    (BUNDLE / "THIRD-PARTY-LICENCES.txt").write_text(licence_text(), encoding="utf-8")
    if sys.platform == "linux":
        for file in (HERE / "hsiscope.desktop", HERE / "add-to-menu.sh", BUILD / "hsiscope.png"):
            shutil.copy(file, BUNDLE)
    check_bundle(BUNDLE)


if __name__ == "__main__":
    main()
