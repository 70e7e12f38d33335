"""Training a model from a study or a CSV, into a file."""

import math
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from hsiscope.core.errors import InputError
from hsiscope.core.progress import Progress, silent
from hsiscope.formats.files import output_folder, require_new
from hsiscope.learning.model_card import ENOUGH_PATIENTS, ModelCard
from hsiscope.learning.model_file import read_model, write_model
from hsiscope.learning.recipes import DEFAULT, RECIPES, Recipe
from hsiscope.learning.run import CurvePoint, Run, Stopwatch
from hsiscope.learning.shelf import Shelf
from hsiscope.study.folder import require_outside_studies
from hsiscope.workflows.models.datasets import Dataset, load_examples

# For the program to start, and to write its result and exit.
_SPARE_S, _SPARE_SHARE = 1.5, 0.04


@dataclass(frozen=True)
class Job:
    """`minutes` limits the whole of it, reading included. `site` is where the tissue is from."""

    dataset: Dataset
    recipe: Recipe = field(default=RECIPES[DEFAULT])
    minutes: float | None = None
    seed: int = 0
    site: str | None = None

    def __post_init__(self) -> None:
        if self.minutes is not None and not self.minutes > 0:
            raise InputError(f"The time limit must be above zero minutes, not {self.minutes:g}.")
        if self.seed < 0:
            raise InputError(f"The seed must be 0 or more, not {self.seed}.")

    @property
    def seconds(self) -> float:
        return self.minutes * 60 * (1 - _SPARE_SHARE) - _SPARE_S if self.minutes else math.inf


def train_model(
    job: Job,
    out: Path,
    *,
    overwrite: bool = False,
    progress: Progress = silent,
    on_point: Callable[[CurvePoint], None] = lambda _: None,
) -> ModelCard:
    """A job that was cancelled or killed goes on from where it was when it is run again.

    A quick-scan model also gets a plot of its bands, at `band_plot_path`.
    """
    stopwatch = Stopwatch()
    files = [out, band_plot_path(out)] if job.recipe.quick_bands else [out]
    require_outside_studies(files)
    require_new(files, overwrite)
    examples = load_examples(job.dataset)
    from hsiscope.learning.cohort import prepare
    from hsiscope.learning.training import train

    shelf = Shelf(out.parent)
    site = " ".join((job.site or "").split()) or None
    with output_folder(out.parent):
        cohort = prepare(examples, job.recipe, shelf, site, partial(stopwatch.report, progress))
        del examples
        run = Run(job.seconds, progress, on_point, unfinished_folder(out), stopwatch)
        model = train(cohort, job.recipe, job.seed, run, shelf)
        write_model(model, out, overwrite=overwrite)
    shutil.rmtree(unfinished_folder(out), ignore_errors=True)
    if model.card.is_quick:
        from hsiscope.learning.plots import write_band_plot

        write_band_plot(model.card, band_plot_path(out), overwrite)
    return model.card


def unfinished_folder(out: Path) -> Path:
    """Where a model's networks are kept until it is written."""
    return out.with_name(f".{out.name}.unfinished")


def band_plot_path(out: Path) -> Path:
    return out.with_name(f"{out.stem}.bands.png")


def read_cards(paths: Iterable[Path]) -> dict[Path, ModelCard]:
    """The card of each file that is a readable model."""
    cards = {}
    for path in dict.fromkeys(paths):
        with suppress(InputError):
            cards[path] = read_model(path).card
    return cards


def describe_validation(card: ModelCard) -> str:
    scored = card.validation
    if scored is None:
        return (
            "It is not validated, so it gives no verdict on tumor. "
            "That takes three patients or more, and two or more classes of tissue, each labelled "
            "in several of them."
        )
    kind = f"{'phantom ' * card.simulated}patient{'s' * (scored.patients > 1)}"
    whom = f"{scored.patients} held-out {kind}"
    text = f"Mean AUC {scored.mean_auc:.3f} on {whom}, the worst {scored.worst_auc:.3f}"
    if card.normal_validation:
        text += f"; {card.normal_validation.mean_auc:.3f} with their own normal tissue"
    if card.finds_tumor and card.training_patients < ENOUGH_PATIENTS:
        text += ". With so few patients it errs towards tumor, and may still miss some"
    return " ".join([f"{text}.", *labelling_caveats(card)])


def labelling_caveats(card: ModelCard) -> list[str]:
    count = card.model_labelled
    text = (
        f"{count} of the cubes {'was' if count == 1 else 'were'} model-labelled, wholly or in "
        "part, which may flatter the figures."
    )
    return [text] if count else []


def describe_classes(card: ModelCard) -> str:
    """With the roles that were read from their names, since a wrong one spoils every margin."""
    lines = ["Classes: " + ", ".join(f"{e.code}={e.name}:{e.role}" for e in card.classes) + "."]
    if not card.indices_of("malignant"):
        lines.append("None is malignant, so it gives no verdict on tumor.")
    if not card.indices_of("background"):
        lines.append("None is background, so it cannot tell where a specimen ends.")
    return " ".join(lines)
