"""The bootstrap, run for real on a tiny project, with a package index that is a folder."""

import io
import os
import re
import shutil
import subprocess
import sys
import tarfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path

import pytest
from uv import find_uv_bin

from installer.environment import download_request
from installer.systems import SYSTEMS
from installer.uv import PYTHON_VERSION, ROOT, program_in

PROJECT = """
[build-system]
requires = []
build-backend = "backend"
backend-path = ["."]

[project]
name = "hsiscope"
version = "1"
dependencies = ["library"]
optional-dependencies = { all = [], dev = [] }
"""
BACKEND = """
import re
import shutil

def build_editable(wheel_directory, *_, **__):
    shutil.copy("hsiscope-1-py3-none-any.whl", wheel_directory)
    return "hsiscope-1-py3-none-any.whl"
"""
PROGRAM = (
    "import sys, library; print('%d.%d' % sys.version_info[:2], library.RELEASE, *sys.argv[1:])"
)


def write_wheel(folder, name, release, files, metadata=""):
    about = f"{name}-{release}.dist-info"
    files = {
        **files,
        f"{about}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {release}\n{metadata}",
        f"{about}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    files[f"{about}/RECORD"] = "".join(f"{each},,\n" for each in [*files, f"{about}/RECORD"])
    folder.mkdir(exist_ok=True)
    with zipfile.ZipFile(folder / f"{name}-{release}-py3-none-any.whl", "w") as wheel:
        for path, content in files.items():
            entry = zipfile.ZipInfo(path)
            entry.external_attr = 0o100755 << 16
            wheel.writestr(entry, content)


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    """It holds the real uv, and a library with wheels for releases 1 and 2 but none for 3."""
    index, uv = tmp_path_factory.mktemp("index"), Path(find_uv_bin())
    scripts = f"uv-{version('uv')}.data/scripts"
    files = {f"{scripts}/{uv.name}": uv.read_bytes(), "uv.py": f"print('uv {version('uv')}')"}
    write_wheel(index / "uv", "uv", version("uv"), files)
    write_wheel(index / "pip", "pip", 1, {})
    for release in (1, 2):
        write_wheel(index / "library", "library", release, {"library.py": f"RELEASE = {release}"})
    with tarfile.open(index / "library" / "library-3.tar.gz", "w:gz") as archive:
        for name, text in {
            "pyproject.toml": PROJECT.partition("[project]")[0],
            "backend.py": f"open({str(index / 'compiled')!r}, 'w').close()",
        }.items():
            entry = tarfile.TarInfo(f"library-3/{name}")
            entry.size = len(text.encode())
            archive.addfile(entry, io.BytesIO(text.encode()))
    for folder in index.iterdir():
        links = (f'<a href="{each.name}">{each.name}</a>' for each in folder.iterdir())
        (folder / "index.html").write_text("".join(links))
    return index


class Clone:
    def __init__(self, folder, index):
        self.folder, self.venv = folder, folder / ".venv"
        shutil.copytree(ROOT / "installer", folder / "installer")
        shutil.copy(ROOT / ".python-version", folder)
        (folder / "pyproject.toml").write_text(PROJECT)
        (folder / "backend.py").write_text(BACKEND)
        needs = "Requires-Dist: library\nProvides-Extra: all\nProvides-Extra: dev\n"
        write_wheel(folder, "hsiscope", 1, {"hsiscope.py": PROGRAM}, needs)
        self.pin("library==1")
        self.variables = {
            **{k: v for k, v in os.environ.items() if not k.startswith(("PIP_", "UV_"))},
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_INDEX_URL": index.as_uri(),  # Only pip is told, so uv must take it from there.
            "UV_OFFLINE": "1",
            "UV_PYTHON_DOWNLOADS": "never",
            "UV_NO_CONFIG": "1",
            "UV_CACHE_DIR": str(folder.parent / "cache"),
        }

    def pin(self, pin):
        (self.folder / "installer" / "pins.txt").write_text(f"{pin}\nuv=={version('uv')}\n")

    def run(self, *arguments, action="run"):
        command = [sys.executable, self.folder / "installer" / "bootstrap.py", action, *arguments]
        return subprocess.run(
            command, cwd=self.folder.parent, env=self.variables, capture_output=True, text=True
        )

    def leave_another_pythons_venv(self):
        """As after the Python that made it was uninstalled."""
        program_in(self.venv, "python").parent.mkdir(parents=True)
        (self.venv / "pyvenv.cfg").write_text("home = /gone\nversion = 3.11.7\n")
        (self.venv / "old-library.py").touch()


@pytest.fixture
def clone(tmp_path, index):
    return Clone(tmp_path / "Müller's lab [new] #2", index)


def test_it_installs_the_pins_once_and_again_when_they_change(clone):
    first, second = clone.run("scan", "--json"), clone.run("info")
    assert first.stdout == f"{PYTHON_VERSION} 1 scan --json\n", first.stderr
    assert (second.stdout, second.stderr) == (f"{PYTHON_VERSION} 1 info\n", "")

    (own_driver := clone.venv / "own-driver.py").touch()
    clone.pin("library==2")
    assert clone.run("info").stdout == f"{PYTHON_VERSION} 2 info\n"
    assert own_driver.exists()


def test_two_first_runs_at_once_both_succeed(clone):
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(clone.run, ["one", "two"]))
    assert [each.stdout.split()[-1:] for each in runs] == [["one"], ["two"]], runs


@pytest.mark.parametrize("system", SYSTEMS, ids=lambda each: each.python_build)
def test_uv_knows_a_download_of_our_python_for_each_system(system, tmp_path):
    listing = "python list --offline --no-config --no-cache --only-downloads --all-platforms"
    variables = {name: value for name, value in os.environ.items() if not name.startswith("UV_")}
    command = [find_uv_bin(), *listing.split(), "--all-arches", download_request(system)]
    found = subprocess.check_output(command, cwd=tmp_path, env=variables, text=True)
    assert re.match(rf"cpython-{PYTHON_VERSION}\.\d+-{system.python_build} ", found)


def test_pins_that_come_back_are_installed_again_after_another_action_changed_them(clone):
    clone.run("info")
    clone.pin("library==2")
    clone.run(action="test")
    clone.pin("library==1")
    assert clone.run("info").stdout == f"{PYTHON_VERSION} 1 info\n"


@pytest.mark.skipif(os.name == "nt", reason="the other Python is a shell script")
def test_a_venv_made_by_another_python_is_replaced(clone):
    clone.leave_another_pythons_venv()
    python = program_in(clone.venv, "python")
    python.write_text("#!/bin/sh\necho cpython-311\n")
    python.chmod(0o755)
    done = clone.run("info")
    assert done.stdout == f"{PYTHON_VERSION} 1 info\n", done.stderr
    assert "Replacing" in done.stderr
    assert not (clone.venv / "old-library.py").exists()


def test_a_python_that_cannot_be_had_is_named_and_the_old_venv_stays(clone):
    clone.leave_another_pythons_venv()
    (clone.folder / ".python-version").write_text("3.99\n")
    done = clone.run("info")
    assert done.returncode == 1
    assert "`pyenv install 3.99`" in done.stderr.splitlines()[-1]
    assert (clone.venv / "old-library.py").exists()


def test_a_library_with_no_wheel_is_named_and_never_compiled(clone, index):
    clone.pin("library==3")
    done = clone.run("info")
    assert done.returncode == 1
    assert "library==3 has no usable wheels" in " ".join(done.stderr.split())
    assert not (index / "compiled").exists()


@pytest.mark.skipif(os.name == "nt", reason="pyenv's shims are shell scripts")
def test_a_pyenv_that_lacks_our_python_does_not_stop_the_search(clone, tmp_path):
    (shims := tmp_path / "pyenv" / "shims").mkdir(parents=True)
    for name in ("python", "python3", "python3.99"):
        (shims / name).write_text(f"#!/bin/sh\n: > '{tmp_path}/asked'\nexit 1\n")
        (shims / name).chmod(0o755)
    clone.variables |= {"PYENV_ROOT": str(shims.parent), "PATH": f"{shims}:{os.defpath}"}
    (clone.folder / ".python-version").write_text("3.99\n")
    assert "needs Python 3.99" in clone.run("info").stderr
    assert not (tmp_path / "asked").exists()
