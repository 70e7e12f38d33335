"""The process that trains models, at a low priority, and stands still while the camera works."""

import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from hsiscope.learning.model_card import ModelCard
from hsiscope.processes.link import Link
from hsiscope.workflows.models.training import Job, train_model

#: The control that the window sets while the camera is in use.
PAUSED = "paused"

_NICENESS = 10
_PAUSE_POLL_S = 0.1


@dataclass(frozen=True)
class MethodFigures:
    mean_auc: float | None
    auc_interval: tuple[float, float] | None
    worst_auc: float | None
    sensitivity: float | None
    specificity: float | None


@dataclass(frozen=True)
class Headlines:
    """Of a cross-validation. Its `Findings` would make the window import SciPy, and stall."""

    methods: dict[str, MethodFigures]
    patients: int
    folds: int
    simulated: bool
    notes: list[str]


class TrainerService:
    def __init__(self, link: Link) -> None:
        self._link = link
        with suppress(psutil.Error):
            if sys.platform == "win32":
                psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
            else:
                psutil.Process().nice(max(psutil.Process().nice(), _NICENESS))

    def close(self) -> None:
        pass

    def train(self, job: Job, out: Path) -> ModelCard:
        """Each `CurvePoint` goes to the window as an event."""
        return train_model(job, out, progress=self._progress, on_point=self._link.emit)

    def cross_validate(self, job: Job, out: Path, own_normal: bool) -> Headlines:
        from hsiscope.workflows.models.crossval import cross_validate

        findings = cross_validate(job, out, own_normal=own_normal, progress=self._progress).findings
        methods = {
            method: MethodFigures(
                own.figures["auc"],
                own.auc_interval,
                own.worst_auc,
                own.figures["sensitivity"],
                own.figures["specificity"],
            )
            for method in findings.rows
            if (own := findings.summary(method))
        }
        patients = sum(map(len, findings.rows[findings.method]))
        return Headlines(methods, patients, findings.folds, findings.simulated, findings.notes)

    def _progress(self, step: str, fraction: float) -> None:
        while self._link.controls.get(PAUSED) and not self._link.cancel.wait(_PAUSE_POLL_S):
            pass
        self._link.progress(step, fraction)
