"""Train: choose specimens, classes and a recipe; watch it learn; compare models and use one."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, override

from PySide6.QtWidgets import QLineEdit, QVBoxLayout, QWidget

from hsiscope.core.errors import Cancelled
from hsiscope.gui.model_picker import MODEL_SUFFIX
from hsiscope.gui.scan.workspace import ScanWorkspace
from hsiscope.gui.train.choices import ClassCard, RecipeCard, SpecimenCard
from hsiscope.gui.train.cross_validation import CrossValidationCard, next_folder
from hsiscope.gui.train.curves import Curves
from hsiscope.gui.train.models_card import ModelsCard, models_folder
from hsiscope.gui.widgets import Activity, Card, Text, Tone, button, restyle, row, tipped
from hsiscope.gui.worker_client import WorkerClient
from hsiscope.gui.workspace import Shared, Workspace
from hsiscope.learning.model_card import ModelCard
from hsiscope.learning.run import CurvePoint
from hsiscope.processes.trainer import PAUSED, Headlines
from hsiscope.workflows.margins.cases import GOOD_AUC
from hsiscope.workflows.models.datasets import Dataset, classes_in, is_fit_to_train_on
from hsiscope.workflows.models.training import (
    Job,
    describe_validation,
    unfinished_folder,
)


class TrainWorkspace(Workspace):
    title = "Train"
    icon_name = "school-outline"

    def __init__(self, shared: Shared) -> None:
        super().__init__(shared)
        self.trainer = WorkerClient("hsiscope.processes.trainer:TrainerService", "training", self)
        self._job: int | None = None
        self._work = ""
        self._is_active = False
        self._class_lane = self.session.new_lane()
        self._add_steps()
        self._add_centre()
        self.session.study_changed.connect(self._list_scans)
        self.session.camera_busy_changed.connect(self._yield_to_camera)
        self.specimens.changed.connect(self._refresh)
        self.name.textChanged.connect(self._refresh)
        self.models.sweep_requested.connect(self._sweep_its_bands)
        for activity in (self.activity, self.validation.activity):
            activity.cancelled.connect(self.cancel)
        self._refresh()

    @override
    def set_active(self, is_active: bool) -> None:
        self._is_active = is_active
        self._list_scans()
        if is_active:
            self.models.list_models()

    @override
    def cancel(self) -> None:
        if self._job:
            self.trainer.cancel(self._job)

    @override
    def unfinished_work(self) -> str | None:
        return self._work if self._job else None

    @override
    def shut_down(self) -> None:
        self.trainer.shut_down()

    def _add_steps(self) -> None:
        self.specimens, self.classes, self.recipe = SpecimenCard(), ClassCard(), RecipeCard()
        self.name = tipped(QLineEdit(_unused_name(), maxLength=60), "A name for the model")
        self.train_button = button("Train", "play", self._train, "Train a model")
        restyle(self.train_button, "primary", True)
        self.activity, self.status = Activity(), Text()
        self.status.hide()
        card = Card("Train", 4)
        card.add(row(self.name, self.train_button, stretch=self.name), self.activity, self.status)
        for each in (self.specimens, self.classes, self.recipe, card):
            self.steps.addWidget(each)

    def _add_centre(self) -> None:
        self.curves, self.models = Curves(), ModelsCard(self.session, self.model)
        self.validation = CrossValidationCard(self.session, self._cross_validate)
        self.centre = QWidget()
        layout = QVBoxLayout(self.centre)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.curves, 5)
        layout.addWidget(self.validation)
        layout.addWidget(self.models, 4)

    @property
    def _out(self) -> Path:
        stem = re.sub(r"[^\w .()+-]", "_", self.name.text()).strip(" .")
        return models_folder() / f"{stem or 'Model'}{MODEL_SUFFIX}"

    @property
    def _can_resume(self) -> bool:
        return unfinished_folder(self._out).is_dir()

    def _refresh(self) -> None:
        is_idle = self._job is None
        for each in (
            self.specimens,
            self.classes,
            self.recipe,
            self.name,
            self.validation.own_normal,
        ):
            each.setEnabled(is_idle)
        self.train_button.setEnabled(is_idle and bool(self.specimens.chosen))
        patients = {each.subject.patient for each in self.specimens.chosen}
        self.validation.start_button.setEnabled(is_idle and len(patients) > 1)
        self.train_button.setText(" Resume" if self._can_resume else " Train")

    def _list_scans(self) -> None:
        if self._is_active and not self._job:
            scans = [each for each in self.session.scans if is_fit_to_train_on(each)]
            self.specimens.list_scans(scans, keep_choice=self._can_resume)
            self._class_lane.run(
                lambda report: classes_in(scans, report), self.classes.list_classes
            )

    def _train(self) -> None:
        out = self._out

        def done(card: ModelCard) -> None:
            self._ended()
            self.status.say(*_verdict(out.stem, card))
            self.name.setText(_unused_name())
            self.models.list_models(out)

        if not self._can_resume:
            self.curves.clear()
        self._work = "Training"
        self._submit("train", out, activity=self.activity, done=done)

    def _cross_validate(self) -> None:
        out = next_folder()

        def done(headlines: Headlines) -> None:
            self._ended()
            self.validation.show_headlines(headlines, out)

        self.validation.clear()
        self._work = "Cross-validation"
        own_normal, activity = self.validation.own_normal.isChecked(), self.validation.activity
        self._submit("cross_validate", out, own_normal, activity=activity, done=done)

    def _submit(
        self, method: str, *arguments: object, activity: Activity, done: Callable[[Any], None]
    ) -> None:
        assert self.session.study
        scans = frozenset(each.id for each in self.specimens.chosen)
        job = Job(
            Dataset(self.session.study.folder, use=self.classes.chosen, scans=scans),
            self.recipe.recipe,
            self.recipe.minutes.value() or None,
            site=self.recipe.site.text().strip() or None,
        )
        self.session.problems.mend(self.trainer)
        activity.report("Starting")
        self._job = self.trainer.submit(
            method,
            job,
            *arguments,
            done=done,
            failed=self._failed,
            event=self._on_point,
            progress=activity.report,
        )
        self._yield_to_camera(self.session.is_camera_busy)
        self._refresh()

    def _on_point(self, point: CurvePoint) -> None:
        earlier = self.curves.points.get(point.member)
        if earlier and point.step <= earlier[0].step:
            self.curves.clear()
            self.status.say("It has started again, as it does when the choices or labels change.")
        self.curves.add(point)

    def _failed(self, error: Exception) -> None:
        self._ended()
        if isinstance(error, Cancelled):
            can_resume = self._work != "Training" or self._can_resume
            self.status.say("Cancelled." + " With the same choices, it resumes." * can_resume)
        else:
            self.session.report(error, self.trainer)

    def _ended(self) -> None:
        self._job = None
        self.activity.hide()
        self.validation.activity.hide()
        self.status.say("")
        self._list_scans()
        self._refresh()

    def _yield_to_camera(self, is_busy: bool) -> None:
        if self._job:
            self.trainer.set_control(PAUSED, is_busy)
            self.status.say("Paused while the camera is in use." * is_busy, "caution")

    def _sweep_its_bands(self) -> None:
        card, scan = self.model.card, self.window().findChild(ScanWorkspace)
        if card and card.wavelengths_nm and scan and self.session.require_camera_idle():
            scan.bench.use_protocol(card.quickened(scan.bench.protocol))
            self.session.noted.emit(f"Sweeps now take {card.bands} bands, with new references.")


def _verdict(name: str, card: ModelCard) -> tuple[str, Tone]:
    text, scored = f"{name} is ready. {describe_validation(card)}", card.validation
    if scored and scored.mean_auc < GOOD_AUC:
        return f"{text} That is weak: label more patients before relying on it.", "caution"
    return text, "good" if scored else "caution"


def _unused_name() -> str:
    number = 1
    while (models_folder() / f"Model {number}{MODEL_SUFFIX}").exists():
        number += 1
    return f"Model {number}"
