"""The sweep: the one place that sequences filter, camera and shutter."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from hsiscope.acquisition.devices import Filter, Frame
from hsiscope.acquisition.exposure import FIRST_GUESS_MS, bright_level, next_exposure_ms
from hsiscope.acquisition.protocol import Protocol
from hsiscope.acquisition.relay import Relay
from hsiscope.acquisition.rig import Rig, frame_shape
from hsiscope.acquisition.watchdog import Watched
from hsiscope.core.errors import Cancelled, DeviceError, HsiscopeError, InputError

_BACKLOG_BANDS = 8
_CANCEL_POLL_S = 0.05
_SETTLING_LIMIT_S = 30.0
_TUNING_TOLERANCE_NM = 1.0
_METERING_TRIES = 10


@dataclass(frozen=True, eq=False)
class Band:
    """One band of a sweep, with the wavelength and exposure that the devices read back."""

    index: int
    wavelength_nm: float
    exposure_ms: float
    counts: Frame
    #: `time.perf_counter()` when its last frame came off the camera.
    read_at_s: float


class SweepRunner:
    """Takes frames from a rig under one protocol.

    Each band goes: wait for the filter to settle, expose, start tuning to the next band, read
    out. So settling hides behind readout, and no light is counted before it ends. Whatever
    stops a sweep, the shutter is closed and the bands already taken are delivered.
    """

    def __init__(self, rig: Rig, protocol: Protocol, cancel: threading.Event | None = None) -> None:
        self.rig, self.protocol = rig, protocol
        self.mode = rig.prepare(protocol)
        self.shape = (len(protocol.wavelengths_nm), *frame_shape(self.mode))
        self.saturation_counts = rig.camera.device.saturation_counts
        self._cancel = cancel or threading.Event()
        self._last_frame: Frame | None = None
        shortest_ms, longest_ms = rig.camera.device.exposure_range_ms
        self._metering_limits_ms = (
            max(shortest_ms, 0.01),
            min(longest_ms, protocol.max_exposure_ms),
        )

    def sweep(
        self, exposures_ms: Sequence[float] | None, frames: int, deliver: Callable[[Band], None]
    ) -> float:
        """Take every band, and return the seconds from first tuning to last readout.

        With no `exposures_ms`, each band's is found on what is in the field. `deliver` runs on
        another thread; if it falls behind, the sweep waits for it.
        """
        wavelengths_nm = self.protocol.wavelengths_nm
        heads = [self.rig.head_for(each) for each in wavelengths_nm]
        exposure_ms = min(FIRST_GUESS_MS, self._metering_limits_ms[1])
        with Relay(deliver, "band writer") as relay, self._shutter_closed_after():
            started_s, settled_nm = self.rig.context.clock.now_s(), 0.0
            for index, wavelength_nm in enumerate(wavelengths_nm):
                if index == 0 or heads[index] is not heads[index - 1]:
                    self._light_up_at(wavelength_nm)
                relay.wait_for_room(_BACKLOG_BANDS, self._cancel)
                settled_nm, last_nm = self._settle(wavelength_nm), settled_nm
                if settled_nm == last_nm:
                    raise InputError(
                        f"{heads[index].name} cannot tune in steps this fine: it gives "
                        f"{settled_nm:g} nm for {wavelength_nm:g} nm as well. Use wider steps."
                    )
                if exposures_ms is None:
                    exposure_ms, metered = self._meter(exposure_ms)
                    earlier = [metered] if frames > 1 else []
                else:
                    exposure_ms, earlier = exposures_ms[index], []
                earlier += [self._snap(exposure_ms) for _ in range(frames - 1 - len(earlier))]
                actual_ms = self._expose(exposure_ms)
                try:
                    # After its last band a head makes the slow jump back, ready for next time.
                    is_last = heads[index + 1 : index + 2] != [heads[index]]
                    self._tune(wavelengths_nm[heads.index(heads[index]) if is_last else index + 1])
                finally:
                    # The exposure was good even if the filter has failed since.
                    counts = _mean([*earlier, self._read()], self.saturation_counts)
                    relay.send(Band(index, settled_nm, actual_ms, counts, time.perf_counter()))
            return self.rig.context.clock.now_s() - started_s

    def darks(self, exposures_ms: Sequence[float], frames: int) -> Iterator[tuple[float, Frame]]:
        """An averaged frame with the shutter closed, for each exposure."""
        self.rig.set_shutter(False)
        for exposure_ms in exposures_ms:
            taken = [self._snap(exposure_ms) for _ in range(frames)]
            yield exposure_ms, _mean(taken, self.saturation_counts)

    def watch(self, wavelength_nm: Callable[[], float], show: Callable[[Band], None]) -> None:
        """Show frames, each at the wavelength asked for at the time, until cancelled."""
        exposure_ms = self.protocol.exposure_ms or FIRST_GUESS_MS
        tuned_nm = settled_nm = None
        with self._shutter_closed_after():
            while True:
                if (wanted_nm := wavelength_nm()) != tuned_nm or settled_nm is None:
                    self._light_up_at(wanted_nm)
                    tuned_nm, settled_nm = wanted_nm, self._settle(wanted_nm)
                actual_ms = self._expose(exposure_ms)
                counts = self._read()
                show(Band(0, settled_nm, actual_ms, counts, time.perf_counter()))
                if not self.protocol.exposure_ms:
                    exposure_ms = self._better_exposure_ms(exposure_ms, counts)

    def still(self, wavelength_nm: float) -> Frame:
        """One well-exposed frame."""
        with self._shutter_closed_after():
            self._light_up_at(wavelength_nm)
            self._settle(wavelength_nm)
            return self._meter(FIRST_GUESS_MS)[1]

    @contextmanager
    def _shutter_closed_after(self) -> Iterator[None]:
        try:
            yield
        except BaseException as fault:
            self._close_shutter(after=fault)
            raise
        self._close_shutter(after=None)

    def _close_shutter(self, after: BaseException | None) -> None:
        try:
            self.rig.set_shutter(False)
        except HsiscopeError as error:
            faults = [each for each in (after, error) if isinstance(each, HsiscopeError)]
            told = " ".join(dict.fromkeys(map(str, faults)))
            is_fault = any(not isinstance(each, Cancelled) for each in faults)
            kind = DeviceError if is_fault else Cancelled
            raise kind(f"{told} The shutter may still be open.") from after or error

    def _light_up_at(self, wavelength_nm: float) -> None:
        """Have the right head in place, start tuning it, and open the shutter."""
        self._stop_if_cancelled()
        head = self.rig.head_for(wavelength_nm)
        if head is not self.rig.head_in_place:
            self.rig.set_shutter(False)
            self.rig.head_in_place = None
            low_nm, high_nm = head.device.range_nm
            self.rig.context.ask(
                f"Put the {low_nm:g}–{high_nm:g} nm filter in the light path, "
                "without moving the camera or what is under it."
            )
            self.rig.head_in_place = head
        self._tune(wavelength_nm)
        self.rig.set_shutter(True)

    def _settle(self, wavelength_nm: float) -> float:
        head, clock = self.rig.head_for(wavelength_nm), self.rig.context.clock
        deadline_s = clock.now_s() + _SETTLING_LIMIT_S
        while (left_s := self._ask(head, lambda device: device.settling_left_s())) > 0:
            self._stop_if_cancelled()
            if clock.now_s() > deadline_s:
                raise DeviceError(
                    f"{head.name}: not settled at {wavelength_nm:g} nm after "
                    f"{_SETTLING_LIMIT_S:.0f} s. Reconnect the rig."
                )
            clock.sleep(min(left_s, _CANCEL_POLL_S))
        actual_nm = self._ask(head, lambda device: device.wavelength_nm())
        if not abs(actual_nm - wavelength_nm) <= _TUNING_TOLERANCE_NM:
            raise DeviceError(
                f"{head.name}: asked for {wavelength_nm:g} nm, it reports {actual_nm:g} nm. "
                "Reconnect the rig."
            )
        return actual_nm

    def _meter(self, exposure_ms: float) -> tuple[float, Frame]:
        for _ in range(_METERING_TRIES):
            tried_ms = exposure_ms
            counts = self._snap(tried_ms)
            exposure_ms = self._better_exposure_ms(tried_ms, counts)
            if exposure_ms == tried_ms:
                break
        return tried_ms, counts

    def _better_exposure_ms(self, exposure_ms: float, counts: Frame) -> float:
        level = bright_level(counts, self.saturation_counts)
        return next_exposure_ms(exposure_ms, level, self._metering_limits_ms)

    def _tune(self, wavelength_nm: float) -> None:
        self._ask(self.rig.head_for(wavelength_nm), lambda device: device.tune(wavelength_nm))

    def _ask[T](self, head: Watched[Filter], action: Callable[[Filter], T]) -> T:
        """Cancel does not wait for a filter, as it must for the shutter and for a frame."""
        return head.call(action, cancel=self._cancel)

    def _expose(self, exposure_ms: float) -> float:
        self._stop_if_cancelled()
        return self.rig.camera.call(lambda camera: camera.expose(exposure_ms), exposure_ms / 1000)

    def _snap(self, exposure_ms: float) -> Frame:
        self._expose(exposure_ms)
        return self._read()

    def _read(self) -> Frame:
        camera = self.rig.camera
        frame = camera.call(lambda device: device.read())
        if getattr(frame, "shape", None) != self.shape[1:]:
            raise DeviceError(
                f"{camera.name}: it dropped a frame, or sent one that is not "
                f"{self.shape[1]} x {self.shape[2]} pixels. Check its cable."
            )
        if self._last_frame is not None and _is_repeat(frame, self._last_frame):
            raise DeviceError(
                f"{camera.name}: it sent the previous frame again instead of a new one. "
                "Reconnect the rig."
            )
        self._last_frame = frame
        return frame

    def _stop_if_cancelled(self) -> None:
        if self._cancel.is_set():
            raise Cancelled


def _is_repeat(frame: Frame, previous: Frame) -> bool:
    """Noise makes every real frame different, unless it is wholly black or wholly clipped."""
    return (
        np.array_equal(frame[::64], previous[::64])
        and np.array_equal(frame, previous)
        and bool(frame.min() < frame.max())
    )


def _mean(frames: list[Frame], saturation_counts: int) -> Frame:
    """The rounded mean, left at saturation wherever any frame was clipped."""
    if len(frames) == 1:
        return frames[0]
    total = np.full(frames[0].shape, len(frames) // 2, np.uint32)
    for frame in frames:
        total += frame
    total //= len(frames)
    for frame in frames:
        if frame.max() >= saturation_counts:
            total[frame >= saturation_counts] = saturation_counts
    return total.astype(np.uint16)
