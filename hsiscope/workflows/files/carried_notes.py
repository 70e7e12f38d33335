"""Taking a scan's orientation, scheme and outline review into an export, and out of it again."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any

from hsiscope.core.labels import LabelImage
from hsiscope.formats.toml_settings import validated
from hsiscope.margins.correction import Loop
from hsiscope.margins.orientation import OPPOSITES, Orientation, SpecimenDetails, same_name
from hsiscope.margins.scheme import DEFAULT_SCHEME, Scheme
from hsiscope.study.entries import id_key
from hsiscope.workflows.margins.notes import MarginNotes, Review

_ANATOMICAL_NAMES = {"", *OPPOSITES, *SpecimenDetails().faces}


def without_typed_text(notes: MarginNotes, model_site: str | None) -> MarginNotes:
    """The same geometry, so the same margins, with a number for each name that someone typed.

    Everything is built afresh, so that a field added later is left out until it is listed here.
    """
    numbers: dict[str, int] = {}

    def plain(name: str, kind: str) -> str:
        key = id_key(name)
        if key in _ANATOMICAL_NAMES:
            return key
        return f"{kind} {numbers.setdefault(key, len(numbers) + 1)}"

    scheme, details, placed, review = notes.scheme, notes.details, notes.orientation, notes.review
    # All that a verdict needs of the site is whether it is the model's.
    site = ""
    if details.site and model_site:
        site = model_site if same_name(details.site, model_site) else "another site"
    unnamed = Scheme(limits_mm=scheme.limits_mm, upper_limit_is_far=scheme.upper_limit_is_far)
    return MarginNotes(
        scheme if scheme == DEFAULT_SCHEME else unnamed,
        SpecimenDetails(site=site, side=details.side),
        Orientation(
            face=plain(placed.face, "face"),
            axes=placed.axes,
            markers=tuple(
                each.model_copy(update={"name": f"marker {number}"})
                for number, each in enumerate(placed.markers, 1)
            ),
            edges=tuple(e.model_copy(update={"name": plain(e.name, "edge")}) for e in placed.edges),
        ),
        review and replace(review, name="a reviewer", at=None),
    )


def notes_to_json(notes: MarginNotes) -> dict[str, Any]:
    """A correction's image is not part of it."""
    review = notes.review
    return {
        "scheme": notes.scheme.model_dump(mode="json"),
        "specimen": notes.details.model_dump(mode="json"),
        "orientation": notes.orientation.model_dump(mode="json"),
        "review": review
        and {
            "name": review.name,
            "at": review.at and review.at.isoformat(),
            "outline_id": review.outline_id,
            "threshold": review.threshold,
            "loops": [each.model_dump(mode="json") for each in review.loops],
        },
    }


def notes_from_json(values: Mapping[str, Any] | None, correction: LabelImage | None) -> MarginNotes:
    if not values:
        return MarginNotes()
    review = values["review"] and Review(
        values["review"]["name"],
        values["review"]["at"] and datetime.fromisoformat(values["review"]["at"]),
        values["review"]["outline_id"],
        values["review"]["threshold"],
        correction,
        tuple(validated(Loop, each) for each in values["review"]["loops"]),
    )
    return MarginNotes(
        validated(Scheme, values["scheme"]),
        validated(SpecimenDetails, values["specimen"]),
        validated(Orientation, values["orientation"]),
        review,
    )
