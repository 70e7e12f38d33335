"""Commands that train and apply models."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hsiscope.cli.console import progress_bar, report
from hsiscope.cli.options import AsJson, ClassNames, Overwrite, Seed, reads_cubes

if TYPE_CHECKING:
    from hsiscope.workflows.opening import OpenOptions

app = typer.Typer()


@app.command(rich_help_panel="Models")
@reads_cubes
def train(
    options: "OpenOptions",
    data: Annotated[
        Path, typer.Argument(metavar="DATA", help="A study, or a CSV of patient,cube,labels.")
    ],
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The .safetensors file to write.")],
    minutes: Annotated[float | None, typer.Option(min=0.01, help="The most time to take.")] = None,
    seed: Seed = 0,
    site: Annotated[str | None, typer.Option(help="The tissue site, such as tongue.")] = None,
    classes: ClassNames = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Train a model on labelled cubes."""
    from hsiscope.core.labels import parse_classes
    from hsiscope.formats.files import require_new
    from hsiscope.learning.model_file import write_model
    from hsiscope.workflows.datasets import load_examples

    require_new([out], overwrite)
    examples = load_examples(data, options, parse_classes(classes) if classes else None)
    from hsiscope.learning import training

    with progress_bar() as progress:
        model = training.train(examples, minutes=minutes, seed=seed, site=site, progress=progress)
    write_model(model, out, overwrite=overwrite)
    scored = model.card.validation
    verdict = (
        f"Mean AUC {scored.mean_auc:.2f} on {scored.patients} held-out"
        f"{' phantom' * model.card.simulated} patients."
        if scored
        else "It is not validated, so it gives no verdict on tumor."
    )
    report(as_json, {"model": out, **model.card.model_dump()}, f"Wrote {out}. {verdict}")


@app.command(rich_help_panel="Models")
@reads_cubes
def predict(
    options: "OpenOptions",
    cubes: Annotated[list[Path], typer.Argument(metavar="CUBE...", help="The cubes to assess.")],
    model: Annotated[
        Path, typer.Option("--model", metavar="MODEL", help="A model file, or 'demo'.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the predictions go.")],
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Classify cubes, writing STEM.labels.tif, STEM.probability.tif and STEM.reasons.tif."""
    from hsiscope.workflows.assessing import predict_files

    with progress_bar() as progress:
        written = predict_files(cubes, model, out, options, overwrite=overwrite, progress=progress)
    pairs = [{"cube": cube, "labels": labels} for cube, labels in zip(cubes, written, strict=True)]
    report(as_json, {"predictions": pairs}, "\n".join(map(str, written)))
