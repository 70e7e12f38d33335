"""What to ask about a cube before it is opened."""

from dataclasses import dataclass
from pathlib import Path

from hsiscope.core.errors import Unstated
from hsiscope.formats.readers import likely_references
from hsiscope.study.study import Study
from hsiscope.workflows.files.opening import OpenOptions, open_file


@dataclass(frozen=True)
class Survey:
    """What a cube's file leaves open.

    Attributes:
        study: The one that it belongs to, in which case there is nothing to ask.
        question: What is missing or ambiguous, in words. Empty if nothing is.
        suggested: References that lie beside it, for the user to confirm.
        choices: The arrays that could each be the cube.
    """

    study: Study | None = None
    question: str = ""
    suggested: OpenOptions = OpenOptions()  # noqa: RUF009 (frozen)
    choices: tuple[str, ...] = ()


def survey_cube(path: Path) -> Survey:
    if study := Study.holding(path):
        return Survey(study)
    try:
        opened = open_file(path)
    except Unstated as error:
        suggested = OpenOptions(*likely_references(path) or ())
        return Survey(None, error.without_options, suggested, error.choices)
    info = opened.cube.info
    beside = likely_references(opened.files[0]) if info.kind != "reflectance" else None
    gaps = {
        "its wavelengths": info.wavelengths_nm is None,
        "its pixel size": info.pixel_size_um is None,
        "whether it holds raw counts or reflectance": info.kind != "reflectance" and not beside,
    }
    lacking = [gap for gap, applies in gaps.items() if applies]
    sentences = [
        *opened.remarks,
        *["A dark and a white lie beside it; check that they belong to it."] * bool(beside),
        *[f"The file does not give {', or '.join(lacking)}."] * bool(lacking),
    ]
    return Survey(None, " ".join(sentences), OpenOptions(*beside or ()))
