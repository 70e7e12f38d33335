"""The linear baseline: discriminant analysis of each cell's log spectrum, or of its colour."""

from typing import override

import numpy as np
from scipy import special

from hsiscope.core.cube import Values
from hsiscope.learning.classifiers.base import Classifier, Task, rgb_weights
from hsiscope.learning.cohort import draw_cells
from hsiscope.learning.discriminants import linear_discriminant
from hsiscope.learning.encoding import knee_for, soft_log
from hsiscope.learning.model_file import Arrays
from hsiscope.learning.recipes import LinearRecipe
from hsiscope.learning.screen import View

_SAMPLES = 60_000
_RIDGE = 1e-7


class LinearClassifier(Classifier[LinearRecipe]):
    _arrays: Arrays

    @override
    def fit(self, task: Task) -> None:
        rng, most = np.random.default_rng(task.seed), _SAMPLES // len(task.training) + 1
        kinds = [
            np.hstack(
                [
                    draw_cells(
                        s.view.values, (s.sample.targets == index) & s.view.readable, most, rng
                    )
                    for s in task.training
                ]
            )
            for index in self.card.tissue_indices
        ]
        knee = knee_for(np.hstack(kinds))
        logs = [soft_log(self._inputs(each), knee) for each in kinds]
        weights, bias = linear_discriminant(logs, _RIDGE)
        arrays = {"weights": weights, "bias": bias, "knee": np.array(knee)}
        self._arrays = {name: array.astype(np.float32) for name, array in arrays.items()}
        task.run.advance(1)

    @override
    def arrays(self) -> Arrays:
        return self._arrays

    @override
    def load(self, arrays: Arrays) -> None:
        self._arrays = {name: arrays[name] for name in ("weights", "bias", "knee")}

    @override
    def probabilities(self, view: View) -> Values:
        logs = soft_log(self._inputs(view.values), float(self._arrays["knee"]))
        logits = (
            np.tensordot(self._arrays["weights"], logs, 1) + self._arrays["bias"][:, None, None]
        )
        return np.asarray(special.softmax(logits, axis=0))

    def _inputs(self, values: Values) -> Values:
        return np.tensordot(rgb_weights(self.card), values, 1) if self.recipe.rgb else values
