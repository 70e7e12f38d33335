"""One scan from files alone: connect the rig, sweep, assess, measure, and let go."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from hsiscope.acquisition.protocol import Protocol, read_protocol
from hsiscope.acquisition.rig import Rig
from hsiscope.acquisition.rig_settings import read_rig, simulator_rig
from hsiscope.acquisition.runner import SweepRunner
from hsiscope.core.errors import InputError, ModelError
from hsiscope.core.progress import Progress, silent
from hsiscope.formats.toml_settings import validated
from hsiscope.formats.wavelength_file import resolve_wavelengths
from hsiscope.learning.model_file import Model
from hsiscope.study.entries import Subject
from hsiscope.study.study import Study
from hsiscope.workflows.margins.cases import Case, measure_new_scan
from hsiscope.workflows.models.assessing import DEMO, load_model, predictor_of
from hsiscope.workflows.own_normal import reference_from_scan
from hsiscope.workflows.scans.scanning import ScanResult, require_model_fits, scan_specimen
from hsiscope.workflows.scans.simulating import ensure_references, phantom_for


@dataclass(frozen=True)
class SweepChoice:
    """A rig file and a protocol file, each with its default, and what overrides the protocol."""

    rig: Path | None = None
    protocol: Path | None = None
    wavelengths: str | None = None
    exposure_ms: float | None = None

    def settings(self, model: Model | None = None) -> Protocol:
        """A quick-scan `model` narrows the sweep to its bands, unless wavelengths are given."""
        values = dict(read_protocol(self.protocol) if self.protocol else Protocol())
        if self.wavelengths is not None:
            values["wavelengths_nm"] = resolve_wavelengths(self.wavelengths)
        if self.exposure_ms is not None:
            values["exposure_ms"] = self.exposure_ms
        protocol = validated(Protocol, values)
        if model and self.wavelengths is None:
            return model.card.quickened(protocol)
        return protocol

    @contextmanager
    def connected(
        self, ask: Callable[[str], None], model: Model | None = None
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
    model = load_model(job.model) if job.model else None
    with job.sweep.connected(ask, model) as runner:
        if model:
            require_model_fits(model.card, runner, job.calibrated)
        elif runner.rig.has_stage and job.calibrated:
            model = _demo_if_it_fits(runner, remark)
        predictor, reference = predictor_of(model) if model else None, None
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


def _demo_if_it_fits(runner: SweepRunner, remark: Callable[[str], None]) -> Model | None:
    demo = load_model(DEMO)
    try:
        require_model_fits(demo.card, runner, calibrated=True)
    except ModelError as error:
        remark(f"There will be no overlay from the demo model. {error}")
        return None
    return demo
