"""Commands that measure how good a model or a prediction is."""

from dataclasses import asdict, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hsiscope.cli.console import progress_bar, report
from hsiscope.cli.options import AsJson, ClassNames, Overwrite, Seed, given_classes, reads_cubes
from hsiscope.cli.training_options import (
    Bands,
    Changes,
    ClusterAddress,
    Data,
    Minutes,
    RecipeName,
    Use,
    job_for,
)

if TYPE_CHECKING:
    from hsiscope.workflows.files.opening import OpenOptions
    from hsiscope.workflows.models.crossval import Outcome

app = typer.Typer()


@app.command(rich_help_panel="Models")
@reads_cubes
def crossval(
    options: OpenOptions,
    data: Data,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the table and report go.")],
    recipe: RecipeName = "default",
    changes: Changes = None,
    use: Use = None,
    bands: Bands = None,
    own_normal: Annotated[
        bool, typer.Option("--own-normal", help="Refer each patient to their all-normal scan.")
    ] = False,
    baseline: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Another recipe to compare with.")
    ] = None,
    minutes: Minutes = None,
    seed: Seed = 0,
    cluster: ClusterAddress = None,
    classes: ClassNames = None,
    identified: Annotated[
        bool, typer.Option("--identified", help="Write patients' ids, not aliases, in the files.")
    ] = False,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Score a recipe on patients it did not train on. If interrupted, the same command resumes."""
    from hsiscope.learning.recipes import recipe_named
    from hsiscope.learning.run import Stopwatch

    stopwatch = Stopwatch()
    job = job_for(data, options, classes, use, recipe, changes, bands, minutes, seed)
    baselines = [recipe_named(name) for name in baseline or ()]
    from hsiscope.workflows.models.crossval import FILE_NAMES, cross_validate

    with progress_bar() as progress:
        outcome = cross_validate(
            job,
            out,
            own_normal=own_normal,
            baselines=baselines,
            cluster=cluster,
            identified=identified,
            overwrite=overwrite,
            stopwatch=stopwatch,
            progress=progress,
        )
    table, _, page = (out / name for name in FILE_NAMES)
    values = _crossval_values(outcome) | {"table": table, "report": page}
    report(as_json, values, f"{_crossval_text(values)}\nSee {page}.")


@app.command(rich_help_panel="Models")
def score(
    predicted: Annotated[
        Path, typer.Argument(metavar="PREDICTED", help="Labels, an export or a scan.")
    ],
    truth: Annotated[Path, typer.Argument(metavar="TRUTH", help="The true labels.")],
    classes: ClassNames = None,
    pixel_size_um: Annotated[float | None, typer.Option(help="If neither file says.")] = None,
    edge_mm: Annotated[float, typer.Option(min=0, help="A rim of tissue to leave out.")] = 0.0,
    as_json: AsJson = False,
) -> None:
    """Compare predicted labels with true ones. Tissue that was not assessed counts as wrong."""
    from hsiscope.margins.scores import Scores, figure_text
    from hsiscope.workflows.models.scoring import score_files

    named = given_classes(classes)
    scored = score_files(predicted, truth, named, pixel_size_um, edge_mm)
    scores, simulated = scored.scores, scored.simulated
    tumor = asdict(scores.tumor) if scores.tumor else {each.name: None for each in fields(Scores)}
    values = tumor | {"accuracy": scores.accuracy, "not_assessed": scores.not_assessed}
    lines = [
        f"{name:<17}{figure_text(value)}" for name, value in values.items() if name != "missed"
    ]
    lines += ["The tumor was missed."] * bool(tumor["missed"]) + ["Simulated."] * simulated
    if scored.truth_by_model:
        lines.append(f"The truth, {truth.name}, is itself a model's work, wholly or in part.")
    by_class = {name: asdict(each) for name, each in scores.classes.items()}
    about = {"simulated": simulated, "truth_by_model": scored.truth_by_model}
    report(as_json, values | {"classes": by_class, **about}, "\n".join(lines))


def _crossval_values(outcome: Outcome) -> dict[str, Any]:
    findings = outcome.findings
    methods = {
        method: {
            "mean_auc": summary.figures["auc"],
            "auc_interval": summary.auc_interval,
            "worst_auc": summary.worst_auc,
            "worst_patient": summary.worst_group and outcome.ids(summary.worst_group),
            **{name: value for name, value in summary.figures.items() if name != "auc"},
        }
        for method in findings.rows
        if (summary := findings.summary(method))
    }
    patients = [
        {"patient": outcome.ids(group), "alias": outcome.alias(group), **figures}
        for group, figures in findings.by_group(findings.method).items()
    ]
    return {
        **methods.get(findings.method, {"mean_auc": None}),
        "patients": patients,
        "methods": methods,
        "folds": findings.folds,
        "notes": findings.notes,
        "simulated": findings.simulated,
    }


def _crossval_text(values: dict[str, Any]) -> str:
    from hsiscope.margins.scores import figure_text

    lines = [
        f"{e['alias']:<27} {figure_text(e['auc'])}  {e['patient']}" for e in values["patients"]
    ]
    lines.append(f"\n{'':<28}AUC    95% CI       Worst  Sens.  Spec.  HD95 mm")
    for method, own in values["methods"].items():
        interval = "–".join(map(figure_text, own["auc_interval"] or [None]))
        rest = (own[name] for name in ("worst_auc", "sensitivity", "specificity", "hd95_mm"))
        cells = "".join(f"{figure_text(value):<7}" for value in rest)
        lines.append(
            f"{method:<27} {figure_text(own['mean_auc']):<7}{interval:<13}{cells}".rstrip()
        )
    lines += ["These figures are from simulated phantoms."] * values["simulated"]
    return "\n".join(lines + values["notes"])
