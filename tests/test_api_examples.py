import inspect
import re
from pathlib import Path

import pytest

import hsiscope

PAGE = (Path(__file__).parents[1] / "docs" / "api.md").read_text("utf-8")
EXAMPLES = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)


@pytest.mark.filterwarnings("ignore:There will be no overlay")
@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
def test_each_example_in_the_manual_holds(example, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "assert" in example
    exec(example, {})


def test_the_manual_lists_exactly_the_public_functions():
    functions = {name for name in dir(hsiscope) if name.islower()}
    assert set(re.findall(r"^\| `(\w+)\(", PAGE, re.MULTILINE)) == functions
    assert all(callable(getattr(hsiscope, name)) for name in functions)


def test_each_public_function_tells_its_parameters_to_editors_and_mocks():
    for name, listed in re.findall(r"^\| `(\w+)\((.*?)\)`", PAGE, re.MULTILINE):
        parameters = inspect.signature(getattr(hsiscope, name)).parameters
        assert list(parameters) == re.findall(r"\w+", listed)
