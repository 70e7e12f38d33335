"""What leaves with a cube that is on show: de-identified, unless the user asks otherwise."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from hsiscope.core.errors import StudyError
from hsiscope.core.notices import RESEARCH_USE
from hsiscope.core.progress import Progress, silent
from hsiscope.formats.annotations import Annotations
from hsiscope.formats.files import require_new, writing
from hsiscope.formats.picture_file import write_picture
from hsiscope.spectra.overlay import overlay_rgba
from hsiscope.spectra.picture import Picture, pseudo_rgb
from hsiscope.study.entries import ScanEntry
from hsiscope.study.normal_filing import with_normal_checked
from hsiscope.study.pseudonyms import scan_pseudonyms
from hsiscope.study.study import Study
from hsiscope.workflows.files.exporting import checked_outputs, export_cube
from hsiscope.workflows.files.viewing import Shown

_OVERLAY_OPACITY = 0.6


@dataclass(frozen=True)
class ExportOptions:
    """How to export.

    Attributes:
        raw: Counts and their references, in place of reflectance.
        identified: Keep ids, dates, the operator and typed text.
    """

    raw: bool = False
    identified: bool = False
    overwrite: bool = False


@dataclass(frozen=True)
class View:
    """The window's picture, with its legend and scale bar already on it."""

    picture: Picture
    is_false_colour: bool


def export_shown(
    shown: Shown,
    path: Path,
    options: ExportOptions | None = None,
    progress: Progress = silent,
    view: View | None = None,
) -> list[Path]:
    """Write an annotated cube, or for `.png` its picture, and return the files made."""
    options = options or ExportOptions()
    files = checked_outputs(shown.opened, path, list(shown.layers), options.raw)
    require_new(files, options.overwrite)
    study = shown.open_study()
    if path.suffix.lower() == ".png":
        with writing(path, overwrite=options.overwrite) as (draft,):
            _draw(draft, shown, options.identified, progress, view)
    else:
        is_envi = path.suffix.lower() == ".hdr"
        held = Annotations(shown.layers) if is_envi else annotations_of(shown, options.identified)
        export_cube(
            shown.opened,
            path,
            held.layers,
            prediction=held.prediction,
            notes=held.notes,
            raw=options.raw,
            overwrite=options.overwrite,
            progress=progress,
        )
    if study and shown.scan:
        record_export(study, [shown.scan], path, options.identified)
    return files


def annotations_of(shown: Shown, identified: bool) -> Annotations:
    """Its labels, prediction, margins and provenance, and what it takes to measure it again."""
    from hsiscope.workflows.files.carried_notes import notes_to_json, without_typed_text
    from hsiscope.workflows.margins.cases import exportable_margins
    from hsiscope.workflows.margins.sources import source_of

    layers, source = shown.layers, source_of(shown)
    kept = source.notes()
    if not identified:
        facts = shown.prediction.model_facts if shown.prediction else {}
        kept = without_typed_text(kept, facts.get("site"))
    if kept.correction:
        layers["correction"] = kept.correction
    notes = {
        "provenance": _provenance(shown, source.study, identified),
        "quality": source.quality and source.quality.to_json(),
        "margins": exportable_margins(shown),
        "margin_notes": notes_to_json(kept),
    }
    return Annotations(layers, source.prediction, notes)


def suggested_name(shown: Shown) -> str:
    """A stem for an export's name that identifies nobody, as the cube's own name might."""
    codes = _pseudonyms(shown, shown.open_study())
    return f"{codes['patient']}_{codes['scan']}" if codes else "cube"


def record_export(study: Study, scans: Sequence[ScanEntry], path: Path, identified: bool) -> None:
    """Add it to the audit trail. A study that cannot be written may still be exported from."""
    ids = [each.id for each in scans]
    which = {"scan": ids[0]} if len(ids) == 1 else {"scans": ids}
    with suppress(StudyError):
        study.journal.append(
            "exported", {**which, "to": str(path.resolve()), "identified": identified}
        )


def _provenance(shown: Shown, study: Study | None, identified: bool) -> dict[str, Any]:
    provenance: dict[str, Any] = {
        "software": f"hsiscope {version('hsiscope')}",
        "notice": RESEARCH_USE,
        "pseudonyms": _pseudonyms(shown, study),
    }
    if identified and (scan := shown.scan):
        when = {"taken_at": scan.taken_at.isoformat(), "operator": scan.operator}
        origin = {"scan": scan.id, "source": scan.source}
        provenance["identity"] = {**asdict(scan.subject), **when, **origin}
    elif identified:
        earlier = shown.exported_notes.get("provenance", {})
        provenance["identity"] = earlier.get("identity", {"source": shown.path.name})
    return provenance


def _pseudonyms(shown: Shown, study: Study | None) -> dict[str, str] | None:
    """None if there is no study that could keep their key."""
    if not (study and shown.scan):
        earlier: dict[str, str] | None = shown.exported_notes.get("provenance", {}).get(
            "pseudonyms"
        )
        return earlier
    with suppress(StudyError):
        ((subject, scan),) = scan_pseudonyms(study, [study.scan(shown.scan.id)])
        return {**asdict(subject), "scan": scan}
    return None


def _draw(
    path: Path, shown: Shown, identified: bool, progress: Progress, view: View | None
) -> None:
    info, layers = shown.opened.cube.info, shown.layers
    name = next((each for each in ("prediction", "labels") if each in layers), None)
    if view:
        picture, is_false_colour = view.picture, view.is_false_colour
    else:
        picture, is_true_colour = pseudo_rgb(shown.opened.cube, progress)
        is_false_colour = not is_true_colour
    title = shown.scan.subject.describe() if shown.scan else shown.path.name
    prediction = shown.prediction
    if prediction and shown.scan and (study := shown.open_study()):
        prediction = with_normal_checked(prediction, study, shown.scan)
    captions = {
        title: identified,
        "SIMULATED": info.simulated,
        "INCOMPLETE": not info.complete,
        "Bad scan": bool(shown.quality and shown.quality.verdict == "bad"),
        "False colour": is_false_colour,
        "Model not validated": bool(prediction and not prediction.validated),
        "Reference may be another patient's": bool(prediction and prediction.has_anothers_normal),
        RESEARCH_USE: True,
    }
    legend = []
    if name and not view:
        rgba = overlay_rgba(layers[name], hatch_unlabelled=name == "prediction")
        alpha = rgba[..., 3:] * np.float32(_OVERLAY_OPACITY / 255)
        picture = (picture * (1 - alpha) + rgba[..., :3] * alpha).round().astype(np.uint8)
        verb = "predicted" if name == "prediction" else "labelled"
        drawn = [each for each in layers[name].classes if each.role != "background"]
        legend = [(f"{verb} {each.name}", each.colour) for each in drawn]
        captions = {"Hatched: not assessed": name == "prediction", **captions}
    said = [text for text, applies in captions.items() if applies]
    write_picture(path, picture, said, legend, None if view else info.pixel_size_um)
