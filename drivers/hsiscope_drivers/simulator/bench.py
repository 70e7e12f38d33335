"""The optical bench that a rig's simulated and emulated devices share."""

import math
import threading
from collections import defaultdict, deque
from dataclasses import dataclass, replace
from typing import NamedTuple

from hsiscope.acquisition.devices import Clock, Phantom, PhantomTruth, RigContext, Target
from hsiscope.core.errors import DeviceError
from hsiscope_drivers.simulator.phantom import build_specimen
from hsiscope_drivers.simulator.scene import Scene
from hsiscope_drivers.simulator.targets import TARGETS

INITIAL_WAVELENGTH_NM = 550.0
DEFAULT_PHANTOM = Phantom(patient_seed=0, piece="margin")

# A band with less than this share of the light is a rounding error, and not worth rendering.
_NEGLIGIBLE = 1e-6
_REMEMBERED_CHANGES = 256


class Placed(NamedTuple):
    scene: Scene
    since_s: float


@dataclass(frozen=True)
class _LightPath:
    """The state from `since_s` on. The `previous` bands fade out linearly as the filter settles."""

    since_s: float
    is_lit: bool
    wavelength_nm: float
    previous: dict[float, float]
    tuned_s: float
    settling_s: float

    def unsettled(self, time_s: float) -> float:
        left_s = self.tuned_s + self.settling_s - time_s
        return min(left_s / self.settling_s, 1) if left_s > 0 and self.settling_s else 0.0

    def mean_unsettled(self, start_s: float, end_s: float) -> float:
        fading_s = max(min(end_s, self.tuned_s + self.settling_s) - start_s, 0)
        return self.unsettled(start_s + fading_s / 2) * fading_s / (end_s - start_s)

    def shares(self, unsettled: float) -> dict[float, float]:
        shares = {band: share * unsettled for band, share in self.previous.items()}
        shares[self.wavelength_nm] = shares.get(self.wavelength_nm, 0) + 1 - unsettled
        return {band: share for band, share in shares.items() if share > _NEGLIGIBLE}


class Bench:
    """The light path and what lies on the stage. Safe to use from any thread."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._path_lock = threading.Lock()
        self._paths = deque(
            [_LightPath(-math.inf, True, INITIAL_WAVELENGTH_NM, {}, -math.inf, 0)],
            maxlen=_REMEMBERED_CHANGES,
        )
        # A lock of its own, so that building a phantom never holds up the filter.
        self._stage_lock = threading.Lock()
        self._placed: Placed | None = None

    @classmethod
    def of(cls, context: RigContext) -> Bench:
        """The one bench of a rig."""
        bench: Bench = context.shared.setdefault(cls, cls(context.clock))
        return bench

    @property
    def is_lit(self) -> bool:
        with self._path_lock:
            return self._paths[-1].is_lit

    def tune(self, wavelength_nm: float, settling_s: float) -> None:
        """Start moving the passband. Until it has settled, the last band still gets through."""
        with self._path_lock:
            now_s, last = self._clock.now_s(), self._paths[-1]
            previous = last.shares(last.unsettled(now_s))
            self._paths.append(
                _LightPath(now_s, last.is_lit, float(wavelength_nm), previous, now_s, settling_s)
            )

    def set_light(self, on: bool) -> None:
        with self._path_lock:
            self._paths.append(replace(self._paths[-1], since_s=self._clock.now_s(), is_lit=on))

    def light_during(self, start_s: float, end_s: float) -> dict[float, float]:
        """For how many seconds of an interval each band, in nm, got through."""
        with self._path_lock:
            paths = list(self._paths)
        lit_s: dict[float, float] = defaultdict(float)
        until_s = end_s
        for path in reversed(paths):
            since_s = max(path.since_s, start_s)
            if since_s < until_s:
                if path.is_lit:
                    for band, share in path.shares(path.mean_unsettled(since_s, until_s)).items():
                        lit_s[band] += share * (until_s - since_s)
                until_s = since_s
        return dict(lit_s)

    def place(self, item: Target | Phantom) -> PhantomTruth | None:
        """Put a target or a phantom in the middle of the field."""
        if isinstance(item, Phantom):
            specimen = build_specimen(item)
            self.hold(specimen)
            return specimen.truth
        if item not in TARGETS:
            raise DeviceError(f"There is no target {item!r}. Choose from {', '.join(TARGETS)}.")
        self.hold(TARGETS[item])
        return None

    def hold(self, scene: Scene) -> None:
        """Put any scene on the stage, such as a phantom with other optics."""
        with self._stage_lock:
            self._placed = Placed(scene, self._clock.now_s())

    def placed(self) -> Placed:
        """What is on the stage, and since when."""
        with self._stage_lock:
            if self._placed is None:
                self._placed = Placed(build_specimen(DEFAULT_PHANTOM), self._clock.now_s())
            return self._placed
