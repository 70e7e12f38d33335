"""Options that several commands share.

Typer cannot see through a `type` alias, so the aliases in this package are plain assignments.
"""

import functools
import inspect
from annotationlib import Format
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

if TYPE_CHECKING:
    from hsiscope.core.labels import Classes, LabelImage

_CUBE = "What the cube's file lacks"

AsJson = Annotated[bool, Option("--json", help="Print one JSON object.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace files that already exist.")]
Seed = Annotated[int, Option(min=0, max=2**30, help="The same seed gives the same result.")]
ClassNames = Annotated[
    str | None,
    Option(metavar="CODE=NAME,...", help="What label codes mean: 1=background,2=normal,3=tumor."),
]
ScanArgument = Annotated[Path, Argument(metavar="SCAN", help="A scan's file in its study.")]
StudyFolder = Annotated[Path, Option(metavar="DIR", help="The study; made if it does not exist.")]
RigFile = Annotated[Path | None, Option(metavar="FILE", help="A rig file. Default: the simulator.")]
ProtocolFile = Annotated[
    Path | None, Option(metavar="FILE", help="A saved protocol. Default: 450–900 nm in 5 nm steps.")
]


def given_classes(text: str | None) -> Classes | None:
    from hsiscope.core.labels import parse_classes

    return parse_classes(text) if text else None


def given_labels(path: Path | None, classes: str | None) -> LabelImage | None:
    from hsiscope.formats.label_image import read_labels

    return read_labels(path, given_classes(classes)) if path else None


def _cube_options(
    dark: Annotated[
        Path | None, Option(metavar="CUBE", help="The dark reference.", rich_help_panel=_CUBE)
    ] = None,
    white: Annotated[
        Path | None, Option(metavar="CUBE", help="The white reference.", rich_help_panel=_CUBE)
    ] = None,
    wavelengths: Annotated[
        str | None,
        Option(metavar="NM", help="450:900:5, a list, or a file.", rich_help_panel=_CUBE),
    ] = None,
    pixel_size_um: Annotated[
        float | None, Option(help="One pixel's size at the specimen.", rich_help_panel=_CUBE)
    ] = None,
    band_axis: Annotated[
        int | None,
        Option(min=0, max=2, help="Which axis of a bare array is bands.", rich_help_panel=_CUBE),
    ] = None,
    is_reflectance: Annotated[
        bool, Option("--reflectance", help="It is already calibrated.", rich_help_panel=_CUBE)
    ] = False,
    variable: Annotated[
        str | None,
        Option(metavar="NAME", help="Which of a file's cubes to read.", rich_help_panel=_CUBE),
    ] = None,
) -> None:
    """The fields of `OpenOptions`, as typer is to see them."""


def reads_cubes(command: Callable[..., None]) -> Callable[..., None]:
    """Put the cube options in the place of a command's `options: OpenOptions` parameter."""
    added = inspect.signature(_cube_options).parameters
    # Commands import `OpenOptions` only for type checking, so its name may not resolve.
    signature = inspect.signature(command, annotation_format=Format.FORWARDREF)
    own = [each for each in signature.parameters.values() if each.name != "options"]

    @functools.wraps(command)
    def with_options(**arguments: Any) -> None:
        from hsiscope.workflows.files.opening import OpenOptions

        options = OpenOptions(**{name: arguments.pop(name) for name in added})
        command(options=options, **arguments)

    parameters = [*own, *added.values()]
    with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_options.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_options
