"""Gathering labelled cubes from a study or a CSV."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from pathlib import Path

import numpy as np

from hsiscope.core.errors import InputError
from hsiscope.core.labels import Classes, LabelImage, classes_from_json
from hsiscope.core.progress import Progress, silent
from hsiscope.formats.label_image import read_label_notes, read_labels
from hsiscope.formats.manifest import LabelledCube, read_manifest
from hsiscope.learning.class_choice import ClassChoice
from hsiscope.learning.examples import Example
from hsiscope.study.entries import ScanEntry, id_key
from hsiscope.study.folder import is_study
from hsiscope.study.study import Study
from hsiscope.workflows.files.opening import OpenOptions, open_file

#: The CSV in an exported training set.
TRAINING_TABLE = "training.csv"


@dataclass(frozen=True)
class Dataset:
    """Attributes:
    path: A study, a CSV, or the folder of an exported training set.
    classes: What the codes mean, in label images that do not say.
    use: The classes to train on, as `ClassChoice` reads them. None takes them all.
    scans: The ids of a study's scans to take. None takes all that are fit.
    """

    path: Path
    options: OpenOptions = OpenOptions()  # noqa: RUF009 (frozen)
    classes: Classes | None = None
    use: str | Mapping[str, Sequence[str]] | None = None
    scans: frozenset[str] | None = None


def load_examples(dataset: Dataset) -> list[Example]:
    """Open every labelled cube, and then every normal reference that a CSV names."""
    listed = _listed(dataset)
    spellings: dict[str, str] = {}
    references: dict[tuple[str, Path], OpenOptions] = {}
    examples = []
    for each in listed:
        patient = spellings.setdefault(id_key(each.patient), each.patient)
        dark, white = each.dark or dataset.options.dark, each.white or dataset.options.white
        options = replace(dataset.options, dark=dark, white=white)
        cube = open_file(each.cube, options).cube
        labels = read_labels(each.labels, dataset.classes)
        examples.append(Example(each.cube.name, patient, cube, labels))
        if each.normal:
            references.setdefault((patient, each.normal.resolve()), options)
    if references and (lacking := set(spellings.values()) - {patient for patient, _ in references}):
        raise InputError(
            f"{dataset.path.name} gives no normal reference for the patient {min(lacking)}. "
            "Give one for every patient, or for none."
        )
    if dataset.use is not None:
        choice = ClassChoice(dataset.use, tuple(c for e in examples for c in e.labels.classes))
        examples = [replace(each, labels=choice.apply(each.labels)) for each in examples]
    places = {
        (e.patient, row.cube.resolve()): i
        for i, (e, row) in enumerate(zip(examples, listed, strict=True))
    }
    for (patient, path), options in references.items():
        if (place := places.get((patient, path))) is not None:
            examples[place] = replace(examples[place], is_reference=True)
            continue
        cube = open_file(path, options).cube
        unlabelled = LabelImage(np.zeros(cube.shape[1:], np.uint8), ())
        examples.append(Example(path.name, patient, cube, unlabelled, is_reference=True))
    return examples


def is_fit_to_train_on(scan: ScanEntry) -> bool:
    is_bad = scan.quality is not None and scan.quality.verdict == "bad"
    return bool(scan.labels) and scan.complete and not is_bad


def classes_in(scans: Sequence[ScanEntry], progress: Progress = silent) -> Classes:
    """Every class that the scans' labels name, by ascending code."""
    found = set()
    for done, path in enumerate((each.labels for each in scans if each.labels), 1):
        found |= set(classes_from_json(read_label_notes(path)["classes"]))
        progress("Reading labels", done / len(scans))
    return tuple(sorted(found, key=lambda each: (each.code, each.name)))


def _listed(dataset: Dataset) -> list[LabelledCube]:
    if not is_study(dataset.path):
        return _listed_in_table(dataset.path)
    listed = [
        LabelledCube(scan.subject.patient, scan.path, scan.labels)
        for scan in filter(is_fit_to_train_on, Study(dataset.path).scans())
        if scan.labels and (dataset.scans is None or scan.id in dataset.scans)
    ]
    if not listed:
        raise InputError(f"The study {dataset.path} has no complete scan with labels.")
    return listed


def _listed_in_table(path: Path) -> list[LabelledCube]:
    if path.is_dir() and not (path := path / TRAINING_TABLE).is_file():
        raise InputError(
            f"{path.parent} is neither a study nor an exported training set. List its files in a "
            "CSV with the columns patient,cube,labels, and give that."
        )
    listed = read_manifest(path)
    files = dict.fromkeys(e for row in listed for e in astuple(row) if isinstance(e, Path))
    if missing := [each for each in files if not each.exists()]:
        names = ", ".join([*map(str, missing[:5]), *["…"] * (len(missing) > 5)])
        raise InputError(
            f"Of the files in {path.name}, {len(missing)} cannot be found: {names}. Paths are "
            "relative to the CSV."
        )
    return listed
