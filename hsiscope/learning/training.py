"""Training the default model: a small U-Net on whitened principal components."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import stats
from torch.nn import functional

from hsiscope.core.cube import Values
from hsiscope.core.errors import ModelError
from hsiscope.core.progress import Progress, silent
from hsiscope.core.stream import feed_cube
from hsiscope.learning.examples import Example, card_for
from hsiscope.learning.features import Features
from hsiscope.learning.inference import NETWORK_PREFIX, malignancy, network_input
from hsiscope.learning.model_card import ModelCard, Validation
from hsiscope.learning.model_file import Model
from hsiscope.learning.networks.small_unet import SmallUNet
from hsiscope.learning.novelty import Novelty
from hsiscope.spectra.binning import cell_sums

RECIPE = "unet"

_COMPONENTS = 20
_WIDTH = 24
_STEPS = 600
_BATCH = 16
_CROP_CELLS = 40
_SAMPLES = 100_000
_FEWEST_PATIENTS_TO_VALIDATE = 5
_TARGET_SENSITIVITY = 0.85
_IGNORED = -1


@dataclass(frozen=True, eq=False)
class _Prepared:
    patient: str
    inputs: torch.Tensor
    #: Each cell's index into the card's classes.
    targets: torch.Tensor


def train(
    examples: Sequence[Example],
    *,
    minutes: float | None = None,
    seed: int = 0,
    site: str | None = None,
    progress: Progress = silent,
) -> Model:
    """Train a model. With five patients or more, a fifth are held out to validate it."""
    deadline_s = time.monotonic() + (minutes * 60 * 0.9 if minutes else np.inf)
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    card = card_for(examples, RECIPE, site)
    roles = {each.role for each in card.classes}
    finds_tumor = "malignant" in roles and bool(roles & {"benign", "other"})
    patients = sorted({each.patient for each in examples})
    validates = finds_tumor and len(patients) >= _FEWEST_PATIENTS_TO_VALIDATE
    held_out = set(rng.permutation(patients)[: len(patients) // 5]) if validates else set()
    fitted = [each for each in examples if each.patient not in held_out]

    knee = _knee(fitted)
    samples = _tissue_samples(fitted, card, knee, rng, progress)
    projection, centre = _whitening(samples)
    novelty = Novelty.fit(samples @ projection.T - centre)
    prepared = []
    for done, example in enumerate(examples, 1):
        prepared.append(_prepare(example, card, projection, centre, knee))
        progress("Preparing", done / len(examples))
    network = SmallUNet(len(projection), len(card.classes), _WIDTH)
    _fit(
        network, [p for p in prepared if p.patient not in held_out], card, rng, deadline_s, progress
    )
    validation, threshold = _validate(network, [p for p in prepared if p.patient in held_out], card)
    arrays = {NETWORK_PREFIX + name: value.numpy() for name, value in network.state_dict().items()}
    arrays |= {"projection": projection, "centre": centre, "knee": np.array(knee)}
    arrays |= {"novelty.centre": novelty.centre, "novelty.whitening": novelty.whitening}
    learnt = {
        "settings": {"width": _WIDTH},
        "threshold": threshold if finds_tumor else None,
        "validation": validation,
        "training_patients": len(patients) - len(held_out),
    }
    return Model(card.model_copy(update=learnt), arrays)


def _knee(examples: Sequence[Example]) -> float:
    """A small fraction of a bright value, whatever units the cubes are in."""
    rows = [
        each.cube.read(rows=slice(None, None, each.cube.shape[1] // 4 + 1)) for each in examples
    ]
    values = np.abs(np.concatenate([each[np.isfinite(each)][::7] for each in rows]))
    return 0.02 * float(np.quantile(values, 0.98) if values.size else 1) or 1.0


def _cell_targets(example: Example, card: ModelCard, features: Features) -> NDArray[np.int64]:
    votes = np.array(
        [cell_sums(example.labels.codes == each.code, features.cell_px) for each in card.classes]
    )
    is_usable = votes.any(axis=0) & ~features.empty & ~features.glare()
    return np.where(is_usable, votes.argmax(axis=0), _IGNORED)


def _tissue_samples(
    examples: Sequence[Example],
    card: ModelCard,
    knee: float,
    rng: np.random.Generator,
    progress: Progress,
) -> Values:
    tissue = [i for i, each in enumerate(card.classes) if each.role != "background"]
    samples = []
    for done, example in enumerate(examples, 1):
        features = Features(example.cube, card, np.eye(card.bands, dtype=np.float32), knee)
        feed_cube(example.cube, [features])
        cells = np.flatnonzero(np.isin(_cell_targets(example, card, features), tissue))
        chosen = rng.permutation(cells)[: _SAMPLES // len(examples)]
        samples.append(features.planes.reshape(card.bands, -1)[:, chosen].T)
        progress("Reading", done / len(examples))
    if sum(map(len, samples)) < 2:
        raise ModelError("No labelled tissue pixel has a valid value in every band.")
    return np.concatenate(samples)


def _whitening(samples: Values) -> tuple[Values, Values]:
    variances, directions = np.linalg.eigh(np.atleast_2d(np.cov(samples, rowvar=False)))
    variances, directions = variances[::-1][:_COMPONENTS], directions[:, ::-1][:, :_COMPONENTS]
    projection = (directions / np.sqrt(variances + 1e-6 * variances[0] + 1e-10)).T
    return projection.astype(np.float32), (projection @ samples.mean(axis=0)).astype(np.float32)


def _prepare(
    example: Example, card: ModelCard, projection: Values, centre: Values, knee: float
) -> _Prepared:
    features = Features(example.cube, card, projection, knee)
    feed_cube(example.cube, [features])
    planes = features.planes - centre[:, None, None]
    inputs = network_input(planes, features.empty | features.glare(), features.network_grid)
    targets = torch.from_numpy(_cell_targets(example, card, features))[None, None].float()
    targets = functional.interpolate(targets, features.network_grid, mode="nearest-exact")
    return _Prepared(example.patient, inputs, targets[0, 0].long())


def _fit(
    network: SmallUNet,
    prepared: Sequence[_Prepared],
    card: ModelCard,
    rng: np.random.Generator,
    deadline_s: float,
    progress: Progress,
) -> None:
    padded = [_padded(each) for each in prepared]
    places = [
        [(each, cells) for each in padded if len(cells := torch.nonzero(each.targets == index))]
        for index in range(len(card.classes))
    ]
    counts = torch.tensor([sum(len(cells) for _, cells in each) for each in places])
    weights = counts.clamp(min=1).float() ** -0.5
    places = [each for each in places if each]
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    network.to(memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    started_s, step, done = time.monotonic(), 0, 0.0
    while done < 1:
        crops = [_crop(places[rng.integers(len(places))], rng) for _ in range(_BATCH)]
        inputs, targets = (torch.stack(each) for each in zip(*crops, strict=True))
        # Shifting a whole crop's spectrum mimics a new patient.
        inputs = inputs + 0.3 * torch.randn(_BATCH, inputs.shape[1], 1, 1)
        optimiser.param_groups[0]["lr"] = 5e-3 * min(0.05 + done * 10, 1.01 - done)
        logits = network(inputs.contiguous(memory_format=torch.channels_last))
        loss = functional.cross_entropy(logits, targets, weights, ignore_index=_IGNORED)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        step += 1
        spent = (time.monotonic() - started_s) / max(deadline_s - started_s, 1e-9)
        done = min(max(step / _STEPS, min(spent, step / 20)), 1)
        progress("Training", done)
    network.eval()


def _padded(each: _Prepared) -> _Prepared:
    rows, cols = each.targets.shape
    margins = (0, max(_CROP_CELLS - cols, 0), 0, max(_CROP_CELLS - rows, 0))
    return replace(
        each,
        inputs=functional.pad(each.inputs, margins, "replicate"),
        targets=functional.pad(each.targets, margins, value=_IGNORED),
    )


def _crop(
    places: Sequence[tuple[_Prepared, torch.Tensor]], rng: np.random.Generator
) -> tuple[torch.Tensor, torch.Tensor]:
    """A turned and mirrored crop that holds one of the given cells."""
    each, cells = places[int(rng.integers(len(places)))]
    corner = cells[int(rng.integers(len(cells)))].numpy() - rng.integers(_CROP_CELLS, size=2)
    top, left = np.clip(corner, 0, np.array(each.targets.shape) - _CROP_CELLS)
    turns, mirror = int(rng.integers(4)), [-1] * int(rng.integers(2))
    inputs, targets = (
        image[..., top : top + _CROP_CELLS, left : left + _CROP_CELLS]
        .rot90(turns, (-2, -1))
        .flip(mirror)
        for image in (each.inputs, each.targets)
    )
    return inputs, targets


def _validate(
    network: SmallUNet, held_out: Sequence[_Prepared], card: ModelCard
) -> tuple[Validation | None, float]:
    """Score each held-out patient, and choose a threshold no higher than even odds."""
    roles = np.array([*(each.role for each in card.classes), "ignored"])
    scores: dict[str, tuple[list[Values], list[Values]]] = {}
    for each in held_out:
        with torch.inference_mode():
            score = malignancy(network(each.inputs[None]).softmax(1)[0].numpy(), card.classes)
        tumor, normal = scores.setdefault(each.patient, ([], []))
        tumor.append(score[roles[each.targets.numpy()] == "malignant"])
        normal.append(score[np.isin(roles[each.targets.numpy()], ("benign", "other"))])
    pairs = [(np.concatenate(tumor), np.concatenate(normal)) for tumor, normal in scores.values()]
    pairs = [(tumor, normal) for tumor, normal in pairs if tumor.size and normal.size]
    if not pairs:
        return None, 0.5
    aucs = [stats.mannwhitneyu(t, n).statistic / (t.size * n.size) for t, n in pairs]
    threshold = np.quantile(np.concatenate([t for t, _ in pairs]), 1 - _TARGET_SENSITIVITY)
    validation = Validation(patients=len(aucs), mean_auc=np.mean(aucs), worst_auc=min(aucs))
    return validation, float(min(threshold, 0.5))
