"""One scan from files alone: connect the rig, sweep, assess, measure, and let go."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from hsiscope.acquisition.protocol import Protocol, read_protocol
from hsiscope.acquisition.rig import Rig
from hsiscope.acquisition.rig_settings import read_rig, simulator_rig
from hsiscope.acquisition.runner import SweepRunner
from hsiscope.core.errors import InputError, ModelError
from hsiscope.core.progress import Progress, silent
from hsiscope.formats.toml_settings import validated
from hsiscope.formats.wavelength_file import resolve_wavelengths
from hsiscope.study.entries import Subject
from hsiscope.study.study import Study
from hsiscope.workflows.margins.cases import Case, measure_new_scan
from hsiscope.workflows.models.assessing import DEMO, load_model, load_predictor
from hsiscope.workflows.own_normal import reference_from_scan
from hsiscope.workflows.scans.scanning import ScanResult, require_model_fits, scan_specimen
from hsiscope.workflows.scans.simulating import ensure_references, phantom_for

if TYPE_CHECKING:
    from hsiscope.learning.inference import Predictor


@dataclass(frozen=True)
class SweepChoice:
    """A rig file and a protocol file, each with its default, and what overrides the protocol."""

    rig: Path | None = None
    protocol: Path | None = None
    wavelengths: str | None = None
    exposure_ms: float | None = None

    def settings(self, model: Path | None = None) -> Protocol:
        """A quick-scan `model` narrows the sweep to its bands, unless wavelengths are given."""
        values = dict(read_protocol(self.protocol) if self.protocol else Protocol())
        if self.wavelengths is not None:
            values["wavelengths_nm"] = resolve_wavelengths(self.wavelengths)
        if self.exposure_ms is not None:
            values["exposure_ms"] = self.exposure_ms
        protocol = validated(Protocol, values)
        if model and self.wavelengths is None:
            return load_model(model).card.quickened(protocol)
        return protocol

    @contextmanager
    def connected(
        self, ask: Callable[[str], None], model: Path | None = None
    ) -> Iterator[SweepRunner]:
        protocol = self.settings(model)
        with Rig(read_rig(self.rig) if self.rig else simulator_rig(), ask) as rig:
            yield SweepRunner(rig, protocol)


@dataclass(frozen=True)
class ScanJob:
    """`normal` is a scan of the same patient's known-normal tissue."""

    study: Path
    subject: Subject
    sweep: SweepChoice
    model: Path | None = None
    normal: Path | None = None
    calibrated: bool = True


def run_scan_job(
    job: ScanJob,
    ask: Callable[[str], None],
    remark: Callable[[str], None],
    progress: Progress = silent,
) -> tuple[ScanResult, Case]:
    """Everything that can be refused is refused before the sweep."""
    with job.sweep.connected(ask, job.model) as runner:
        predictor, reference = _predictor_for(job, runner, remark), None
        if job.normal:
            if predictor is None:
                raise InputError(
                    "A normal reference needs a model that serves this sweep.",
                    "Give one with --model.",
                )
            reference = reference_from_scan(predictor, job.normal, job.subject.patient)
        study = Study.open_or_create(job.study)
        study.require_takes(runner.rig.simulated)
        if job.calibrated:
            ensure_references(runner, study, progress)
        truth = runner.rig.place(phantom_for(job.subject))
        result = scan_specimen(
            runner,
            study,
            job.subject,
            predictor,
            calibrated=job.calibrated,
            normal=reference,
            truth=truth.labels if truth else None,
            progress=progress,
        )
    return result, measure_new_scan(result.scan, result.prediction)


def _predictor_for(
    job: ScanJob, runner: SweepRunner, remark: Callable[[str], None]
) -> "Predictor | None":
    """The model asked for, which must serve the sweep; or on the simulator the demo, if it does."""
    if job.model is None and not (runner.rig.has_stage and job.calibrated):
        return None
    try:
        require_model_fits(load_model(job.model or DEMO).card, runner, job.calibrated)
    except ModelError as error:
        if job.model:
            raise
        remark(f"There will be no overlay from the demo model. {error}")
        return None
    return load_predictor(job.model or DEMO)
