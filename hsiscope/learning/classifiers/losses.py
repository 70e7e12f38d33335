"""What the default recipe's network is trained to get right."""

import torch
from torch import Tensor
from torch.nn import functional

_RANKING_WEIGHT = 0.7
_ISLAND_WEIGHT = 0.02
# In blocks: normal tissue within this of tumor is not expected to be clear of it.
_NEAR = 6


def context_loss(
    logits: Tensor,
    shares: Tensor,
    weights: Tensor,
    is_malignant: Tensor | None,
    generator: torch.Generator,
) -> Tensor:
    """Weighted cross-entropy, and two more terms for a model that finds tumor.

    `logits` and `shares` are (crop, class, row, col). Crops come in pairs from one patient.
    """
    logs, weighted = logits.float().contiguous().log_softmax(1), shares * weights
    loss = -(logs * weighted).sum() / weighted.sum().clamp(min=1e-6)
    if is_malignant is None:
        return loss
    logs, shares = logs[:, :, ::2, ::2], shares[:, :, ::2, ::2]
    odds = logs[:, is_malignant].logsumexp(1) - logs[:, ~is_malignant].logsumexp(1)
    tumor, normal = shares[:, is_malignant].sum(1), shares[:, ~is_malignant].sum(1)
    return (
        loss
        + _RANKING_WEIGHT * _misranking(odds, tumor, normal, generator)
        + _ISLAND_WEIGHT * _false_island(odds, tumor, normal)
    )


def _misranking(odds: Tensor, tumor: Tensor, normal: Tensor, generator: torch.Generator) -> Tensor:
    """Within a patient, tumor should outscore normal, however hard that patient is to place."""
    odds, tumor, normal = (each.reshape(len(odds) // 2, -1) for each in (odds, tumor, normal))
    other = torch.randperm(odds.shape[1], generator=generator).to(odds.device)
    pairs = tumor * normal[:, other]
    return (functional.softplus(odds[:, other] - odds) * pairs).sum() / pairs.sum().clamp(min=1)


def _false_island(odds: Tensor, tumor: Tensor, normal: Tensor) -> Tensor:
    """One false spot of tumor spoils a whole margin, though it is nothing to the cross-entropy."""
    is_far = functional.max_pool2d(tumor, _NEAR + 1, 1, _NEAR // 2) == 0
    return functional.softplus(odds.where(is_far & (normal > 0.5), -30).amax((1, 2))).mean()
