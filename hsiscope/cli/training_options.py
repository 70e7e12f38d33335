"""The options that `train` and `crossval` share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hsiscope.cli.options import given_classes

if TYPE_CHECKING:
    from hsiscope.workflows.files.opening import OpenOptions
    from hsiscope.workflows.models.training import Job

Data = Annotated[
    Path, typer.Argument(metavar="DATA", help="A study, or a CSV of patient,cube,labels.")
]
RecipeName = Annotated[str, typer.Option(metavar="NAME", help="`hsiscope recipes` lists them.")]
Changes = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a recipe's setting. May be repeated."),
]
Use = Annotated[
    str | None,
    typer.Option(metavar="CLASS,...", help="Choose and merge classes: goiter,carcinoma=MTC+PTC."),
]
Bands = Annotated[
    int | None,
    typer.Option(min=2, max=12, help="Quick scan: choose this many bands and train for them."),
]
Minutes = Annotated[float | None, typer.Option(min=0.01, help="The most time to take, in all.")]
ClusterAddress = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="A dask.distributed scheduler; tls:// unless loopback."),
]


def job_for(
    data: Path,
    options: OpenOptions,
    classes: str | None,
    use: str | None,
    recipe: str,
    changes: list[str] | None,
    bands: int | None,
    minutes: float | None,
    seed: int,
    site: str | None = None,
) -> Job:
    from hsiscope.learning.recipes import parse_changes, recipe_named
    from hsiscope.workflows.models.datasets import Dataset
    from hsiscope.workflows.models.training import Job

    settings = parse_changes(changes or ()) | ({"quick_bands": bands} if bands else {})
    dataset = Dataset(data, options, given_classes(classes), use)
    return Job(dataset, recipe_named(recipe, **settings), minutes, seed, site)
