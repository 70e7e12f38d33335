import re
import tomllib

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from installer.update_pins import with_floors_raised
from installer.uv import PINS, PYTHON_VERSION, ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
PINNED = [Requirement(line) for line in PINS.read_text("utf-8").splitlines()[1:]]


def test_the_python_that_is_named_is_the_one_required():
    assert re.fullmatch(r"3\.\d+", PYTHON_VERSION)
    assert PROJECT["requires-python"] == f">={PYTHON_VERSION}"


def test_pins_hold_names_and_versions_but_no_address():
    for pin in PINNED:
        assert pin.url is None
        assert re.fullmatch(r"==[\w.]+", str(pin.specifier)), pin


def test_each_floor_is_the_release_that_is_tested():
    tested = {pin.name: str(pin.specifier).removeprefix("==") for pin in PINNED}
    for group in (PROJECT["dependencies"], *PROJECT["optional-dependencies"].values()):
        for wanted in map(Requirement, group):
            if wanted.name != "hsiscope":
                floors = [each.version for each in wanted.specifier if each.operator == ">="]
                assert floors == [tested[canonicalize_name(wanted.name)]], wanted


def test_raising_floors_keeps_ceilings_markers_and_reasons():
    project = 'requires-python = ">=3.9"\n"Qt-Core>=1.0,<3",  # why\n"mm>=2; os_name != \'nt\'"'
    raised = with_floors_raised(project, "mm==7.post1 ; os_name != 'nt'\nqt-core==2.5\n")
    assert raised.splitlines() == [
        f'requires-python = ">={PYTHON_VERSION}"',
        '"Qt-Core>=2.5,<3",  # why',
        "\"mm>=7.post1; os_name != 'nt'\"",
    ]
