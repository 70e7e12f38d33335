"""Editing a scan's labels: undo, where they came from, and saving each edit in order."""

import zlib
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import override

import numpy as np

from hsiscope.core.errors import InputError
from hsiscope.core.labels import MAX_CODE, STANDARD_CLASSES, Classes, LabelClass, LabelImage, Role
from hsiscope.formats.label_image import read_labels
from hsiscope.study.entries import ScanEntry
from hsiscope.study.study import Study
from hsiscope.workflows.files.viewing import Shown

DRAWN, IMPORTED = "drawn", "imported"

_JOIN, _LAST_EDIT = " + ", "; last edit: "


@dataclass(frozen=True)
class Provenance:
    """Everything that has gone into some labels, in words for their history. Origins add up."""

    origins: tuple[str, ...] = ()
    edit: str = ""

    @classmethod
    def parse(cls, source: str) -> Provenance:
        origins, _, edit = source.partition(_LAST_EDIT)
        return cls(tuple(filter(None, origins.split(_JOIN))), edit)

    def after(self, edit: str, origin: str = "") -> Provenance:
        return Provenance(tuple(dict.fromkeys(filter(None, (*self.origins, origin)))), edit)

    @override
    def __str__(self) -> str:
        return _JOIN.join(self.origins) + (_LAST_EDIT + self.edit if self.edit else "")


@dataclass(frozen=True)
class _Step:
    packed_codes: bytes
    classes: Classes
    by_model: bool
    provenance: Provenance


class LabelHistory:
    """Labels with unlimited undo and redo. A step on a full frame takes some tens of kilobytes."""

    def __init__(self, labels: LabelImage, provenance: Provenance) -> None:
        self._steps: list[_Step] = []
        self._at = -1
        self.labels, self.provenance = labels, provenance
        self.change(labels, provenance)

    @property
    def can_undo(self) -> bool:
        return self._at > 0

    @property
    def can_redo(self) -> bool:
        return self._at + 1 < len(self._steps)

    def change(self, labels: LabelImage, provenance: Provenance) -> None:
        self._at += 1
        packed = zlib.compress(labels.codes.tobytes(), 1)
        self._steps[self._at :] = [_Step(packed, labels.classes, labels.by_model, provenance)]
        self.labels, self.provenance = labels, provenance

    def undo(self) -> None:
        self._go_to(self._at - 1, "undo")

    def redo(self) -> None:
        self._go_to(self._at + 1, "redo")

    def _go_to(self, at: int, edit: str) -> None:
        self._at, step = at, self._steps[at]
        codes = np.frombuffer(zlib.decompress(step.packed_codes), np.uint8)
        self.labels = LabelImage(
            codes.reshape(self.labels.codes.shape), step.classes, step.by_model
        )
        self.provenance = step.provenance.after(edit)


class LabelQueue:
    """Does every job, in order, on one thread: a read sees all the saves asked for before it."""

    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(1)

    def submit[T](self, work: Callable[[], T]) -> Future[T]:
        return self._pool.submit(work)

    def finish(self) -> None:
        self._pool.shutdown()


def study_of(shown: Shown) -> tuple[Study, ScanEntry]:
    """Labels are kept in studies, where every revision is safe."""
    study = shown.open_study()
    if study is None or shown.scan is None:
        raise InputError(
            f"{shown.path.name} is not a scan of a study, so its labels have nowhere to be kept.",
            "Add it to one with `hsiscope import`.",
        )
    return study, shown.scan


def latest_labels(
    study: Study, scan_id: str, shape: tuple[int, ...]
) -> tuple[LabelImage, Provenance]:
    """A scan with none yet starts blank, with the classes of the newest labelled scan."""
    if revision := study.revision_in_force(scan_id):
        return read_labels(revision.path), Provenance.parse(revision.source)
    others = [scan.labels for scan in study.scans() if scan.labels]
    classes = read_labels(others[-1]).classes if others else STANDARD_CLASSES
    return LabelImage(np.zeros(shape, np.uint8), classes), Provenance()


def restore_labels(study: Study, scan_id: str, number: int) -> tuple[LabelImage, Provenance]:
    """An earlier revision, counted from 1, as it is to be saved again."""
    revisions = study.label_revisions(scan_id)
    if not 0 < number <= len(revisions):
        raise InputError(f"There is no revision {number}: the scan has {len(revisions)}.")
    provenance = Provenance.parse(revisions[number - 1].source)
    return read_labels(revisions[number - 1].path), provenance.after(f"restored revision {number}")


def are_same(first: LabelImage, second: LabelImage) -> bool:
    is_alike = (first.classes, first.by_model) == (second.classes, second.by_model)
    return is_alike and np.array_equal(first.codes, second.codes)


def with_class(classes: Classes, name: str, role: Role | None = None) -> tuple[Classes, int]:
    """The classes, with one of this name added if there is none, and its code."""
    name = " ".join(name.split())
    for each in classes:
        if each.name.casefold() == name.casefold():
            if role not in (None, each.role):
                raise InputError(
                    f"The class {each.name!r} is {each.role} in these labels but {role} in what "
                    "is being added. Rename one of them."
                )
            return classes, each.code
    code = max((each.code for each in classes), default=0) + 1
    if code > MAX_CODE:
        raise InputError(f"There can be at most {MAX_CODE} classes.")
    return (*classes, LabelClass.named(code, name, role)), code


def fill_unlabelled(labels: LabelImage, offered: LabelImage) -> LabelImage:
    """Take what is offered only where there is no label yet. Classes are matched by name."""
    classes, codes = labels.classes, np.zeros(MAX_CODE + 1, np.uint8)
    for each in offered.classes:
        classes, codes[each.code] = with_class(classes, each.name, each.role)
    filled = np.where(labels.codes, labels.codes, codes[offered.codes])
    adds_a_models = offered.by_model and not np.array_equal(filled, labels.codes)
    return LabelImage(filled, classes, labels.by_model or adds_a_models)
