"""Figures about models, drawn without a display."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from hsiscope.formats.files import writing
from hsiscope.learning.model_card import ModelCard

# Okabe and Ito's colours, which stay apart under colour blindness.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
_DASHES = ("-", "--", "-.", ":")


def band_plot(card: ModelCard) -> bytes:
    """A PNG of what each wavelength brings, with a quick-scan model's own marked."""
    assert card.band_importance
    assert card.wavelengths_nm
    worth = dict(
        sorted(zip(card.band_importance.wavelengths_nm, card.band_importance.worth, strict=True))
    )
    figure = Figure((7, 3.4), layout="constrained")
    axes = figure.subplots()
    axes.fill_between(list(worth), [100 * each for each in worth.values()], color="#b8d4e8")
    axes.stem(card.wavelengths_nm, [100 * worth[nm] for nm in card.wavelengths_nm], basefmt=" ")
    axes.set(xlabel="Wavelength (nm)", ylabel="Class separation that it brings (%)", ylim=(0, None))
    axes.set_title(f"The {card.bands} bands chosen{', on simulated phantoms' * card.simulated}")
    return _png(figure)


def write_band_plot(card: ModelCard, path: Path, overwrite: bool) -> None:
    with writing(path, overwrite=overwrite) as (draft,):
        draft.write_bytes(band_plot(card))


def roc_plot(
    false_rates: NDArray[np.float64],
    curves: Mapping[str, Sequence[NDArray[np.float64]]],
    title: str,
) -> bytes:
    """A PNG of each method's mean curve, and of each patient's under the first method."""
    figure = Figure((9, 4.4), layout="constrained")
    means, patients = figure.subplots(1, 2, sharey=True)
    for number, (name, own) in enumerate(curves.items()):
        if own:
            style, colour = _DASHES[number % len(_DASHES)], _COLOURS[number % len(_COLOURS)]
            means.plot([0, *false_rates], [0, *np.mean(own, axis=0)], style, c=colour, label=name)
    first, own = next(iter(curves.items()))
    for curve in own:
        patients.plot([0, *false_rates], [0, *curve], c=_COLOURS[0], alpha=0.45, linewidth=1)
    for axes, heading in ((means, "Mean of patients"), (patients, f"Each patient: {first}")):
        axes.plot([0, 1], [0, 1], c="0.8", linewidth=1, zorder=0)
        axes.set(xlabel="1 − specificity", title=heading, aspect="equal")
    means.set_ylabel("Sensitivity")
    if any(curves.values()):
        means.legend(loc="lower right")
    figure.suptitle(title)
    return _png(figure)


def _png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=110)
    return buffer.getvalue()
