"""The margins of the cube on show, kept up with it and with the user's changes."""

import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal

from hsiscope.core.progress import Progress
from hsiscope.gui.margins.sheet import Sheet, prepare_sheet
from hsiscope.gui.session import Session
from hsiscope.margins.wording import headline
from hsiscope.spectra.picture import pseudo_rgb
from hsiscope.study.entries import ScanEntry
from hsiscope.workflows.files.viewing import Shown, load_for_viewing
from hsiscope.workflows.margins.cases import measure, record_margins
from hsiscope.workflows.margins.notes import MarginNotes, save_notes
from hsiscope.workflows.margins.sources import source_of
from hsiscope.workflows.margins.summary import View, other_views


@dataclass
class _Edits:
    """One cube's notes as they stand, as last saved, and before each change."""

    notes: MarginNotes
    saved: MarginNotes
    history: list[MarginNotes] = field(default_factory=list)


class MarginState(QObject):
    """`sheet` is None from the moment that another cube is shown until that one is measured."""

    changed = Signal()
    #: Another cube or prediction is shown, so whatever was begun on the last must be dropped.
    left = Signal()
    #: The `Sheet` of a scan that has just finished, whether or not it is still on show.
    scan_measured = Signal(object)
    _write_failed = Signal(object)

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session = session
        self.sheet: Sheet | None = None
        self.threshold: float | None = None
        self._is_watched = False
        self._followed: Shown | None = None
        self._edits: _Edits | None = None
        # Drafts, and the notes of cubes that no study holds, wait here while others are shown.
        self._unsaved: dict[Path, _Edits] = {}
        self._others: tuple[View, ...] | None = None
        self._unrecorded: ScanEntry | None = None
        self._writes: deque[Callable[[], None]] = deque()
        self._writing = threading.Lock()
        self._lane, self._others_lane, self._write_lane, self._finish_lane = (
            session.new_lane() for _ in range(4)
        )
        self._write_failed.connect(session.report)
        session.shown_changed.connect(self._follow)
        session.scan_finished.connect(self._on_scan_finished)
        session.study_changed.connect(self._follow_normal_scan)

    @property
    def notes(self) -> MarginNotes:
        return self._edits.notes if self._edits else MarginNotes()

    @property
    def can_undo(self) -> bool:
        return bool(self._edits and self._edits.history)

    @property
    def has_drafts(self) -> bool:
        return any(each.notes.has_draft for each in self._unsaved.values())

    @property
    def is_current(self) -> bool:
        """Whether `sheet` shows every change made so far."""
        return self.sheet is not None and not self._lane.is_busy

    def set_watched(self, is_watched: bool) -> None:
        """While nobody is looking, only new scans are measured."""
        self._is_watched = is_watched
        self._follow()

    def set_threshold(self, threshold: float | None) -> None:
        self.threshold = threshold
        if self.sheet and not self._lane.is_busy:  # else it follows the measurement under way
            self._measure()

    def edit(self, **changes: Any) -> None:
        """Change fields of the notes, and save them if a study holds the scan."""
        edits = self._edits
        if self.sheet and edits and (notes := replace(edits.notes, **changes)) != edits.notes:
            if notes.orientation != edits.notes.orientation or notes.has_draft:
                edits.history.append(edits.notes)
            elif notes.review is not edits.notes.review:
                edits.history.clear()
            self._apply(edits, notes)

    def undo(self) -> None:
        """Take back the last mark or loop."""
        if (edits := self._edits) and edits.history:
            before = edits.history.pop()
            self._apply(
                edits, replace(edits.notes, orientation=before.orientation, review=before.review)
            )

    def discard_draft(self) -> None:
        if self._edits:
            self.edit(review=self._edits.saved.review)

    def flush(self) -> None:
        """Finish every save that has been asked for, in order. Any thread may call it."""
        with self._writing:
            while self._writes:
                self._writes.popleft()()

    def _apply(self, edits: _Edits, notes: MarginNotes) -> None:
        assert self.sheet
        source, before = self.sheet.case.source, edits.notes
        edits.notes = notes
        self._unsaved[source.path] = edits
        if source.study and source.scan:
            kept = replace(notes, review=edits.saved.review) if notes.has_draft else notes
            self._write(partial(save_notes, source.study, source.scan, edits.saved, kept))
            edits.saved = kept
            if not notes.has_draft:
                del self._unsaved[source.path]
        if (before.scheme, before.details) != (notes.scheme, notes.details):
            self._others_lane.cancel()
            self._others = None
        self._measure()

    def _write(self, write: Callable[[], None]) -> None:
        def attempt() -> None:
            try:
                write()
            except Exception as error:  # the lane would drop it if a later save took over
                self._write_failed.emit(error)

        self._writes.append(attempt)
        self._write_lane.run(lambda _: self.flush(), lambda _: None)

    def _follow(self) -> None:
        shown, followed = self._session.shown, self._followed
        if shown and shown.bands_committed and not shown.prediction:
            shown = None
        if shown and followed and _is_same_result(shown, followed):
            self._followed = shown
            if shown.picture is not followed.picture:
                self._measure()
            return
        self._record()
        for lane in (self._lane, self._others_lane):
            lane.cancel()
        self._followed = self.sheet = self.threshold = self._edits = self._others = None
        self.left.emit()
        self.changed.emit()
        if shown and (self._is_watched or shown.bands_committed):
            self._followed = shown
            self._edits = self._unsaved.get(shown.path)
            self._measure()

    def _follow_normal_scan(self) -> None:
        """Measure afresh if the result's reference has been given other ids."""
        was = self.sheet.case.source.normal_scan if self.sheet else None
        if was and any(s.id == was.id and s.subject != was.subject for s in self._session.scans):
            self._followed = None
            self._follow()

    def _measure(self) -> None:
        shown, earlier, threshold = self._followed, self.sheet, self.threshold
        notes = self._edits.notes if self._edits else None
        assert shown

        def work(_: Progress) -> Sheet:
            if notes is None:
                self.flush()
            source = earlier.case.source if earlier else source_of(shown)
            case = measure(source, notes, threshold, earlier.case if earlier else None)
            return prepare_sheet(case, shown.picture, earlier)

        def done(sheet: Sheet) -> None:
            self._edits = self._edits or _Edits(sheet.case.notes, sheet.case.notes)
            self.sheet = replace(sheet, others=self._others)
            if self.threshold != threshold:
                self._measure()
            self._measure_others()
            self.changed.emit()
            self._record()

        self._lane.run(work, done)

    def _measure_others(self) -> None:
        def done(others: tuple[View, ...]) -> None:
            self._others = others
            self.sheet = self.sheet and replace(self.sheet, others=others)
            self.changed.emit()

        if self.sheet and self._others is None and not self._others_lane.is_busy:
            self._others_lane.run(partial(other_views, self.sheet.case), done)

    def _on_scan_finished(self, scan: ScanEntry) -> None:
        self._unrecorded = scan
        if not self._lane.is_busy:  # else the surgeon's result goes first, and saves this its work
            self._record()

    def _record(self) -> None:
        scan, followed, self._unrecorded = self._unrecorded, self._followed, None
        if scan is None:
            return
        shown = followed if followed and followed.path == scan.path else None
        sheet = self.sheet if shown else None

        def work(progress: Progress) -> Sheet:
            loaded = shown or load_for_viewing(scan.path)
            source = sheet.case.source if sheet else source_of(replace(loaded, scan=scan))
            record_margins(case := measure(source, earlier=sheet.case if sheet else None))
            picture = (
                pseudo_rgb(loaded.opened.cube)[0] if loaded.picture is None else loaded.picture
            )
            return replace(prepare_sheet(case, picture, sheet), others=other_views(case, progress))

        def done(measured: Sheet) -> None:
            case = measured.case
            if case.source.prediction and not self._session.is_camera_busy:
                result = headline(case.margins, case.notes.details)
                self._session.noted.emit(f"Predicted margin of {case.source.title}: {result}.")
            self.scan_measured.emit(measured)

        self._finish_lane.run(work, done)


def _is_same_result(one: Shown, other: Shown) -> bool:
    subjects = [each.scan and each.scan.subject for each in (one, other)]
    return (
        one.opened is other.opened
        and one.prediction is other.prediction
        and subjects[0] == subjects[1]
    )
