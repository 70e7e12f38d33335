"""From class probabilities to a probability of tumor, and to labels."""

import numpy as np
from numpy.typing import NDArray
from scipy import special

from hsiscope.core.cube import Values
from hsiscope.core.labels import Classes
from hsiscope.core.prediction import malignancy, role_total, tumor_and_rest
from hsiscope.learning.model_card import OperatingPoint

_TINY = np.float32(1e-30)


def log_odds(probabilities: Values, classes: Classes) -> Values:
    """`malignancy` as a logit, which keeps its precision close to certainty."""
    tumor, rest = tumor_and_rest(probabilities, classes)
    return np.asarray(np.log(tumor + _TINY) - np.log(rest + _TINY))


def calibrated(probabilities: Values, classes: Classes, point: OperatingPoint) -> Values:
    """Move probability between tumor and the rest of the tissue. Background keeps its own."""
    odds = point.slope * log_odds(probabilities, classes) + point.intercept
    tumor, rest = tumor_and_rest(probabilities, classes)
    result = probabilities.copy()
    for is_tumor, total in ((True, tumor), (False, rest)):
        members = [
            index
            for index, each in enumerate(classes)
            if each.role != "background" and (each.role == "malignant") == is_tumor
        ]
        share = (probabilities[members] + _TINY) / (total + len(members) * _TINY)
        result[members] = share * (tumor + rest) * special.expit(odds if is_tumor else -odds)
    return result


def decide(probabilities: Values, classes: Classes, threshold: float | None) -> NDArray[np.uint8]:
    """Background if that is likeliest; else tumor from `threshold` up; else the likeliest class."""
    roles = {each.role for each in classes}
    if threshold is None:
        return likeliest(probabilities, classes, *roles)
    codes = np.where(
        malignancy(probabilities, classes) >= threshold,
        likeliest(probabilities, classes, "malignant"),
        likeliest(probabilities, classes, "benign", "other"),
    )
    if "background" in roles:
        is_background = role_total(probabilities, classes, "background") > 0.5
        codes = np.where(is_background, likeliest(probabilities, classes, "background"), codes)
    return codes


def likeliest(probabilities: Values, classes: Classes, *roles: str) -> NDArray[np.uint8]:
    """The code of the likeliest class among those with these roles."""
    first, *others = (index for index, each in enumerate(classes) if each.role in roles)
    codes = np.full(probabilities.shape[1:], classes[first].code, np.uint8)
    best = probabilities[first]
    for index in others:
        codes[probabilities[index] > best] = classes[index].code
        best = np.maximum(best, probabilities[index])
    return codes
