"""The few images that the default recipe's network reads, in place of spectra."""

import numpy as np

from hsiscope.core.cube import Values
from hsiscope.learning.discriminants import Variation

_SQUARED_COMPONENTS = 9
# (whether it sees products of components, and the weight of differences between patients)
_DISCRIMINANTS = ((True, 0.0), (True, 0.7), (False, 1.0), (False, 5.0))
_COMPONENT_LIMIT, _MAP_LIMIT = 8.0, 12.0
# Few enough for their features to stay in the processor's cache.
_CELLS_AT_ONCE = 2048


def features_of(components: Values) -> Values:
    """(component, cell), and then the products of the leading ones."""
    clipped = components.clip(-_COMPONENT_LIMIT, _COMPONENT_LIMIT)
    first, second = np.triu_indices(min(_SQUARED_COMPONENTS, len(clipped)))
    return np.concatenate([clipped, 0.5 * clipped[first] * clipped[second]])


def maps_of(components: Values, mapping: Values) -> Values:
    parts = np.array_split(components, components.shape[1] // _CELLS_AT_ONCE + 1, axis=1)
    maps = np.hstack([mapping[:, :-1] @ features_of(part) for part in parts]) + mapping[:, -1:]
    return maps.clip(-_MAP_LIMIT, _MAP_LIMIT)


def mapping_for(variation: Variation, components: int, textures: int) -> Values:
    """(map, feature + 1): the discriminants, and then the first `textures` components as they are.

    The last column holds each map's offset.
    """
    features = len(variation.centre)
    rows = []
    # With one patient, nothing is known of how patients differ.
    for is_squared, between_weight in (
        _DISCRIMINANTS if variation.between.max() > 1e-9 else _DISCRIMINANTS[:1]
    ):
        directions = variation.directions(
            between_weight, range(features if is_squared else components)
        )
        rows.append(directions[1:] if len(directions) == 2 else directions)
    weights = np.vstack([*rows, np.eye(features)[:textures]])
    return np.column_stack([weights, -weights @ variation.centre]).astype(np.float32)
