"""Importing each cube that another program finishes writing into a folder."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from hsiscope.core.errors import CalibrationError, Cancelled, HsiscopeError, InputError
from hsiscope.core.progress import Progress, silent
from hsiscope.formats import capture, envi
from hsiscope.formats.readers import cubes_in, is_band_folder
from hsiscope.study.entries import ScanEntry, Subject
from hsiscope.study.folder import is_study
from hsiscope.study.study import Study
from hsiscope.workflows.files.importing import AlreadyImported, id_from_name, import_cube
from hsiscope.workflows.files.opening import OpenOptions, open_file, require_usable

if TYPE_CHECKING:
    from hsiscope.learning.inference import Predictor
    from hsiscope.workflows.margins.cases import Case

UNASSIGNED = "Unassigned"
SETTLE_S = 3.0

_MAX_DEPTH = 4

#: The name, size and time of change of each file that belongs to a cube.
type _State = tuple[tuple[str, int, int], ...]


@dataclass(frozen=True)
class Arrival:
    """A cube that has been imported as `scan`, or else has a `problem`."""

    path: Path
    scan: ScanEntry | None = None
    problem: HsiscopeError | None = None


def require_watchable(folder: Path, patient: str | None, options: OpenOptions) -> None:
    if not folder.is_dir() or is_study(folder):
        raise InputError(f"{folder} is not a folder that another program saves cubes into.")
    if patient:
        Subject(patient, "any")
    require_usable(options)


class FolderWatch:
    """Polls, because change notices are not sent across a network drive.

    A cube is finished once its files have not changed for `settle_s` and it opens. One that does
    not open is reported once, and tried again when it changes. Without `patient`, a cube is filed
    under the name of the first folder that it lies in.
    """

    def __init__(
        self,
        folder: Path,
        study: Study,
        patient: str | None = None,
        options: OpenOptions | None = None,
        settle_s: float = SETTLE_S,
        clock_s: Callable[[], float] = time.monotonic,
    ) -> None:
        require_watchable(folder, patient, options or OpenOptions())
        study.journal.require_writable()
        self.folder, self.study = folder.resolve(), study
        self.patient = patient and Subject(patient, "any").patient
        self._options, self._settle_s, self._clock_s = options or OpenOptions(), settle_s, clock_s
        self._changed_at_s: dict[Path, tuple[_State, float]] = {}
        self._dealt_with: dict[Path, _State] = {}

    @property
    def is_settled(self) -> bool:
        """Whether everything that the last poll saw has been dealt with."""
        return all(self._dealt_with.get(p) == s for p, (s, _) in self._changed_at_s.items())

    def poll(self, progress: Progress = silent) -> Iterator[Arrival]:
        """Import what is ready. A cube from an earlier watch comes again if it was not assessed."""
        if not self.folder.is_dir():
            raise InputError(f"The watched folder {self.folder} is gone.")
        before, now_s = self._changed_at_s, self._clock_s()
        self._changed_at_s = {
            path: before[path] if path in before and before[path][0] == state else (state, now_s)
            for path, state in _candidates(self.folder, 0)
        }
        for path, (state, since_s) in self._changed_at_s.items():
            # An earlier import may have taken a while, so the state is read once more.
            is_due = now_s - since_s >= self._settle_s and self._dealt_with.get(path) != state
            if is_due and _state(path) == state:
                arrival = self._import(path, progress)
                self._dealt_with[path] = state
                if arrival:
                    yield arrival

    def _import(self, path: Path, progress: Progress) -> Arrival | None:
        options, parts = self._options, path.relative_to(self.folder).parts
        if path in {each.resolve() for each in (options.dark, options.white) if each}:
            return None
        patient = id_from_name(self.folder / parts[0]) if len(parts) > 1 else UNASSIGNED
        try:
            if capture.is_side_file(path):
                raise InputError(f"{path.name} is named like a reference or a label image.")
            if _is_capture(path) and open_file(path, options).cube.info.kind != "reflectance":
                raise CalibrationError(f"{path.name} has no dark and white references yet.")
            subject = Subject(self.patient or patient, id_from_name(path))
            scan = import_cube(
                self.study, path, subject, options, again_if_trashed=False, progress=progress
            )
        except AlreadyImported as earlier:
            is_done = earlier.scan.prediction or earlier.scan.is_trashed
            return None if is_done else Arrival(path, earlier.scan)
        except Cancelled:
            raise
        except HsiscopeError as error:
            return Arrival(path, problem=error)
        return Arrival(path, scan)


def assess_imported(study: Study, scan: ScanEntry, predictor: Predictor) -> Case:
    """Save a scan's prediction, and measure its margins as after a sweep."""
    from hsiscope.workflows.margins.cases import measure_new_scan

    prediction = predictor.predict(open_file(scan.path).cube)
    study.add_prediction(scan.id, prediction)
    return measure_new_scan(study.scan(scan.id), prediction)


def outcome_of(case: Case) -> str:
    """The margins in one line."""
    from hsiscope.margins.wording import headline

    margins, text = case.margins, headline(case.margins, case.notes.details)
    if margins.closest_mm is not None:
        text = f"Predicted distance {text} ({margins.status})"
    return text + ", simulated" * case.source.simulated


def _is_capture(path: Path) -> bool:
    return bool(capture.specim_cubes(path)) or (path / "raw.hdr").is_file()


def _candidates(folder: Path, depth: int) -> Iterator[tuple[Path, _State]]:
    # Files come and go, and may be half written, while they are being looked at.
    with suppress(OSError, InputError):
        if depth and (_is_capture(folder) or is_band_folder(folder)):
            yield folder, _state(folder)
            return
        for path in cubes_in(folder):
            yield path, _state(path)
        for inner in sorted(folder.iterdir()):
            is_open = inner.name[0] != "." and inner.is_dir() and not is_study(inner)
            if is_open and depth < _MAX_DEPTH:
                yield from _candidates(inner, depth + 1)


def _state(path: Path) -> _State:
    if path.is_dir():
        files = sorted(path.rglob("*"))
    else:
        files = [path, *envi.data_files(path)] if path.suffix.lower() == ".hdr" else [path]
    try:
        return tuple((each.name, (s := each.stat()).st_size, s.st_mtime_ns) for each in files)
    except OSError:
        return ()
