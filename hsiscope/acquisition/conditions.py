"""The conditions that a dark and white pair is tied to."""

import hashlib
import json
from datetime import datetime, timedelta
from typing import Any

from hsiscope.acquisition.rig import region_of
from hsiscope.acquisition.runner import SweepRunner
from hsiscope.core.wavelengths import format_wavelengths

#: Each condition's name and value, as they are stored and as they are shown.
type Conditions = dict[str, str]


def conditions_of(runner: SweepRunner) -> Conditions:
    """Everything that would make the same light give other counts."""
    protocol, mode, rig = runner.protocol, runner.mode, runner.rig
    region = region_of(mode)
    optics = [
        [head.device.identity for head in rig.filters],
        rig.camera.device.identity,
        # A device that comes back on another port is still the same device.
        [choice.model_dump(exclude={"port"}) for _, choice in rig.settings.choices()],
    ]
    return {
        "rig": f"{rig.settings.name} ({_digest(optics)})",
        "white tile": _digest(rig.settings.white_reflectance),
        "wavelengths": format_wavelengths(protocol.wavelengths_nm),
        "exposure": f"{protocol.exposure_ms:g} ms" if protocol.exposure_ms else "automatic",
        "gain": "default" if mode.gain is None else f"{mode.gain:g}",
        "binning": f"{mode.binning} x {mode.binning}",
        "region": f"{region.rows} x {region.cols} at row {region.top}, column {region.left}",
    }


def why_unusable(
    then: Conditions, taken_at: datetime, now: Conditions, at: datetime, lifetime_h: float
) -> str | None:
    """Why references taken under `then` cannot calibrate a scan under `now`. None if they can."""
    for name, value in now.items():
        if then.get(name) != value:
            if name in ("rig", "white tile"):
                return f"They were taken with another {name}, or before its settings changed."
            return f"They were taken with {name} {then.get(name)}, and it is now {value}."
    age = at - taken_at
    if age < -timedelta(minutes=5):
        return "They are dated in the future; check the computer's clock."
    if age > timedelta(hours=lifetime_h):
        return f"They are {age / timedelta(hours=1):.1f} h old, and expire after {lifetime_h:g} h."
    return None


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:8]
