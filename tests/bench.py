"""A small, quick simulated rig for tests."""

import itertools

from hsiscope.acquisition.devices import Region
from hsiscope.acquisition.protocol import Protocol
from hsiscope.acquisition.rig_settings import DeviceChoice, simulator_rig
from hsiscope_drivers.simulator.bench import Bench

#: The middle 17.6 mm at a quarter of the resolution, which holds any piece but a resection.
SMALL_SWEEP = Protocol(region=Region(168, 344, 704, 704), binning=4, reference_frames=1)
FEW_BANDS = Protocol(**{**dict(SMALL_SWEEP), "wavelengths_nm": "500:700:20"})


def rig_with(virtual_clock=True, **changes):
    """The simulator's settings, with keys changed. A device is given as its table, as in TOML."""
    for kind in ("camera", "shutter"):
        if kind in changes:
            changes[kind] = DeviceChoice(**{"driver": "simulator", **changes[kind]})
    if "filter" in changes:
        heads = changes["filter"] if isinstance(changes["filter"], list) else [changes["filter"]]
        changes["filter"] = tuple(DeviceChoice(**{"driver": "simulator", **h}) for h in heads)
    return simulator_rig(virtual_clock=virtual_clock).model_copy(update=changes)


def bench_of(rig):
    """The simulator's optical bench, which knows where the light really is."""
    return Bench.of(rig.context)


def on_nth_call(device, method, number, instead):
    """Have one call of a device's method, counted from 1, run `instead(original, *arguments)`."""
    original, calls = getattr(device, method), itertools.count(1)

    def replacement(*arguments):
        return instead(original, *arguments) if next(calls) == number else original(*arguments)

    setattr(device, method, replacement)
