"""Stating an experiment by choosing and merging classes."""

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from hsiscope.core.errors import InputError
from hsiscope.core.labels import MAX_CODE, Classes, LabelClass, LabelImage


class ClassChoice:
    """Each new class's name and its parts, or the same as text: `goiter,carcinoma=MTC+PTC`.

    Background is always kept, and classes left out become unlabelled. A merged class takes the
    lowest code of its parts.
    """

    def __init__(self, wanted: str | Mapping[str, Sequence[str]], available: Classes) -> None:
        by_name = {each.name.casefold(): each for each in available}
        self._becomes = {n: each for n, each in by_name.items() if each.role == "background"}
        chosen: set[str] = set()
        for title, names in _parsed(wanted, by_name) if isinstance(wanted, str) else wanted.items():
            for name in names:
                if name.casefold() not in by_name:
                    known = ", ".join(each.name for each in by_name.values())
                    raise InputError(f"There is no class {name!r}. The labels have {known}.")
                if name.casefold() in chosen:
                    raise InputError(f"The class {name!r} is chosen twice.")
                chosen.add(name.casefold())
            keys = [name.casefold() for name in names]
            self._becomes |= dict.fromkeys(keys, _merged(title, [by_name[key] for key in keys]))

    def apply(self, labels: LabelImage) -> LabelImage:
        codes = np.zeros(MAX_CODE + 1, np.uint8)
        for each in labels.classes:
            if new := self._becomes.get(each.name.casefold()):
                codes[each.code] = new.code
        classes = sorted(set(self._becomes.values()), key=lambda each: each.code)
        return LabelImage(codes.take(labels.codes), tuple(classes), labels.by_model)


def _parsed(text: str, known: Container[str]) -> Iterator[tuple[str, Sequence[str]]]:
    for item in filter(str.strip, text.split(",")):
        title, _, listed = item.rpartition("=")
        names = [listed] if listed.strip().casefold() in known else listed.split("+")
        yield title, [name.strip() for name in names]


def _merged(title: str, parts: list[LabelClass]) -> LabelClass:
    roles = {each.role for each in parts}
    names = " + ".join(each.name for each in parts)
    if {"malignant", "benign"} <= roles or ("background" in roles and len(roles) > 1):
        raise InputError(f"Cannot merge {names}: tumor, benign and background must stay apart.")
    first = min(parts, key=lambda each: each.code)
    role = next((each.role for each in parts if each.role != "other"), first.role)
    return replace(first, name=title.strip() or names, role=role)
