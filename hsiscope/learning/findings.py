"""What a cross-validation found, and its summaries over patients."""

from collections import defaultdict
from dataclasses import dataclass, field, fields

import numpy as np
from scipy import stats

from hsiscope.learning.evaluation import TUMOR, Level, Row
from hsiscope.learning.splits import Group
from hsiscope.margins.scores import Rates

#: The figures of a `Row`.
FIGURES = tuple(each.name for each in fields(Row))[3:-1]


@dataclass(frozen=True)
class Summary:
    """Over patients, each of whom counts once. A missed tumor is an infinite distance.

    Attributes:
        figures: The mean of each of `FIGURES`; but the median of distances, and a count of misses.
        auc_interval: The 95% confidence interval of the mean AUC, by Student's t.
    """

    figures: dict[str, float | None]
    auc_interval: tuple[float, float] | None
    worst_auc: float | None
    worst_group: Group | None


@dataclass
class Findings:
    """Attributes:
    rows: By method, the first being the one under test, and then by patients scored together.
    pictures: For each group, captions and PNGs of the first method's results.
    refused: Patients whose normal reference was refused, and who were scored without it.
    """

    simulated: bool
    finds_tumor: bool
    folds: int
    sensitivity: float
    edge_mm: float
    rows: dict[str, dict[Group, list[Row]]]
    pictures: dict[Group, list[tuple[str, bytes]]] = field(default_factory=dict)
    refused: set[int] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)

    @property
    def method(self) -> str:
        return next(iter(self.rows))

    @property
    def kinds(self) -> list[str]:
        """The names of the classes that have rows of their own."""
        rows = (row for own in self.rows[self.method].values() for row in own)
        return list(dict.fromkeys(row.kind for row in rows if row.kind != TUMOR))

    def by_group(
        self, method: str, level: Level = "pixel", boundary_mm: float = 0, kind: str | None = None
    ) -> dict[Group, dict[str, float | None]]:
        """Of one `kind`; by default of tumor, or of a model without it the mean over classes."""
        return {
            group: {name: _middle(name, [getattr(row, name) for row in rows]) for name in FIGURES}
            for group, rows in self._chosen(method, level, boundary_mm, kind).items()
        }

    def summary(
        self, method: str, level: Level = "pixel", boundary_mm: float = 0, kind: str | None = None
    ) -> Summary | None:
        groups = self.by_group(method, level, boundary_mm, kind)
        if not groups:
            return None
        figures = {name: _middle(name, [own[name] for own in groups.values()]) for name in FIGURES}
        aucs = {group: area for group, own in groups.items() if (area := own["auc"]) is not None}
        worst = min(aucs, key=aucs.__getitem__, default=None)
        interval = None
        if len(values := np.array(list(aucs.values()))) > 1:
            reach = stats.t.ppf(0.975, len(values) - 1) * values.std(ddof=1) / len(values) ** 0.5
            interval = (max(float(values.mean() - reach), 0), min(float(values.mean() + reach), 1))
        return Summary(figures, interval, None if worst is None else aucs[worst], worst)

    def curves(self, method: str, level: Level = "pixel") -> list[Rates]:
        chosen = self._chosen(method, level, 0, None).values()
        known = ([row.curve for row in rows if row.curve is not None] for rows in chosen)
        return [np.mean(curves, axis=0) for curves in known if curves]

    def _chosen(
        self, method: str, level: Level, boundary_mm: float, kind: str | None
    ) -> dict[Group, list[Row]]:
        kind = kind or (TUMOR if self.finds_tumor else None)
        chosen = defaultdict(list)
        for group, rows in sorted(self.rows[method].items()):
            for row in rows:
                if (row.level, row.boundary_mm) == (level, boundary_mm) and kind in (
                    None,
                    row.kind,
                ):
                    chosen[group].append(row)
        return chosen


def _middle(name: str, values: list[float | None]) -> float | None:
    known = sorted(value for value in values if value is not None)
    if not known:
        return None
    if name.endswith("_mm"):
        return (known[(len(known) - 1) // 2] + known[len(known) // 2]) / 2
    return sum(known) if name == "missed" else sum(known) / len(known)
