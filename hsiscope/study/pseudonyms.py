"""Random codes that stand for ids in whatever leaves a study. The key is among its records."""

import secrets
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import astuple
from pathlib import Path

from hsiscope.core.errors import StudyError
from hsiscope.study.catalog import Query
from hsiscope.study.entries import ScanEntry, Subject, id_key
from hsiscope.study.study import Study

# No vowels, so that a code never spells a name, and nothing that is easily misread.
_LETTERS = "bcdfghjkmnpqrstvwxz23456789"
_LENGTH = 8
_PREFIXES = ("P", "S", "F", "C")  # patient, specimen, face and cube


def patient_aliases(data: Path, patients: Sequence[str]) -> list[str]:
    """Their pseudonyms in the study at `data`. Numbers, if no study there can keep the key."""
    with suppress(StudyError):
        keys = [id_key(patient) for patient in patients]
        codes = _codes(Study(data), keys)
        return [codes[key] for key in keys]
    return [f"patient {number}" for number in range(1, len(patients) + 1)]


def scan_pseudonyms(study: Study, scans: Sequence[ScanEntry]) -> list[tuple[Subject, str]]:
    """What stands for each scan's subject, and for the scan itself."""
    chains = [_keys(scan) for scan in scans]
    codes = _codes(study, (key for chain in chains for key in chain))
    return [(Subject(*(codes[key] for key in chain[:3])), codes[chain[3]]) for chain in chains]


def known_pseudonyms(study: Study, scans: Iterable[ScanEntry]) -> dict[str, list[str]]:
    """By scan id, the pseudonyms that have been given so far. It gives no new ones."""
    known = _known(study.journal.query)
    return {scan.id: [known[key] for key in _keys(scan) if key in known] for scan in scans}


def _keys(scan: ScanEntry) -> list[str]:
    """A specimen is known by its patient too, so that two patients' "A" get different codes."""
    parts = [*map(id_key, astuple(scan.subject)), scan.id]
    return ["\n".join(parts[:depth]) for depth in range(1, len(parts) + 1)]


def _known(query: Query) -> dict[str, str]:
    return dict(map(tuple, query("SELECT key, pseudonym FROM pseudonyms")))


def _codes(study: Study, keys: Iterable[str]) -> dict[str, str]:
    wanted, known = set(keys), _known(study.journal.query)
    if wanted <= known.keys():
        return known
    if study.is_read_only:
        raise StudyError(
            f"The study {study.folder} is read-only, so it cannot keep the key to new pseudonyms. "
            "Work on a copy of it."
        )

    def give(query: Query) -> dict[str, object]:
        return {
            "pseudonyms": {key: _new_code(key) for key in sorted(wanted - _known(query).keys())}
        }

    study.journal.append("pseudonyms_given", give)
    return _known(study.journal.query)


def _new_code(key: str) -> str:
    prefix = _PREFIXES[key.count("\n")]
    return f"{prefix}-{''.join(secrets.choice(_LETTERS) for _ in range(_LENGTH))}"
