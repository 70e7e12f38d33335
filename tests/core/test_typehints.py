from typing import Annotated, Literal

import pytest

from hsiscope.core.typehints import alternatives_of, choices_of

type Speed = Literal["slow", "fast"]
type Setting = Annotated[Speed, "described"] | Literal[3] | None


@pytest.mark.parametrize(
    ("hint", "choices"),
    [
        (Literal["slow", "fast"], ["slow", "fast"]),
        (Speed, ["slow", "fast"]),
        (Setting, ["slow", "fast", 3]),
        (list[Speed], []),
        (float, []),
    ],
)
def test_choices_are_found_through_aliases_and_unions(hint, choices):
    assert choices_of(hint) == choices


def test_a_containers_items_are_not_its_alternatives():
    type Pair = tuple[float, float]
    assert alternatives_of(Pair | None) == [tuple[float, float], type(None)]
