"""Commands that train and apply models."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hsiscope.cli.console import note, progress_bar, report
from hsiscope.cli.options import AsJson, ClassNames, Overwrite, Seed, reads_cubes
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

app = typer.Typer()


@app.command(rich_help_panel="Models")
@reads_cubes
def train(
    options: OpenOptions,
    data: Data,
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The .safetensors file to write.")],
    recipe: RecipeName = "default",
    changes: Changes = None,
    use: Use = None,
    bands: Bands = None,
    minutes: Minutes = None,
    seed: Seed = 0,
    site: Annotated[str | None, typer.Option(help="The tissue site, such as tongue.")] = None,
    classes: ClassNames = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Train a model on labelled cubes. If interrupted, the same command resumes."""
    from hsiscope.core.wavelengths import format_wavelengths
    from hsiscope.workflows.models.training import (
        band_plot_path,
        describe_classes,
        describe_validation,
        train_model,
    )

    job = job_for(data, options, classes, use, recipe, changes, bands, minutes, seed, site)
    try:
        with progress_bar() as progress:
            card = train_model(job, out, overwrite=overwrite, progress=progress)
    except KeyboardInterrupt:
        note("Stopped. The same command goes on from here.")
        raise
    text = f"Wrote {out}. {describe_validation(card)}\n{describe_classes(card)}"
    if card.is_quick and card.wavelengths_nm:
        text += (
            f"\nIt sweeps {format_wavelengths(card.wavelengths_nm)} nm: see {band_plot_path(out)}."
        )
    report(as_json, {"model": out, "threshold": card.threshold, **card.model_dump()}, text)


@app.command(rich_help_panel="Models")
def recipes(as_json: AsJson = False) -> None:
    """List the recipes, with the settings that --set can change."""
    from hsiscope.learning.recipes import RECIPES

    settings = {name: each.model_dump(exclude={"name"}) for name, each in RECIPES.items()}
    lines = [
        f"{name}\n    " + " ".join(f"{key}={_as_typed(value)}" for key, value in own.items())
        for name, own in settings.items()
    ]
    report(as_json, {"recipes": settings}, "\n".join(lines))


def _as_typed(value: object) -> str:
    return ",".join(map(str, value)) if isinstance(value, tuple) else str(value).lower()


@app.command(rich_help_panel="Models")
@reads_cubes
def predict(
    options: OpenOptions,
    cubes: Annotated[list[Path], typer.Argument(metavar="CUBE...", help="The cubes to assess.")],
    model: Annotated[
        Path, typer.Option("--model", metavar="MODEL", help="A model file, or 'demo'.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the predictions go.")],
    normal: Annotated[
        Path | None,
        typer.Option(metavar="CUBE", help="A scan of the same patient's known-normal tissue."),
    ] = None,
    cluster: ClusterAddress = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Classify cubes, writing STEM.labels.tif, STEM.probability.tif and STEM.reasons.tif."""
    from hsiscope.workflows.models.predicting import predict_files

    with progress_bar() as progress:
        written = predict_files(
            cubes,
            model,
            out,
            options,
            normal=normal,
            cluster=cluster,
            overwrite=overwrite,
            progress=progress,
            note=note,
        )
    pairs = [{"cube": cube, "labels": labels} for cube, labels in zip(cubes, written, strict=True)]
    report(as_json, {"predictions": pairs}, "\n".join(map(str, dict.fromkeys(written))))
