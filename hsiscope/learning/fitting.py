"""The loop that trains any network: on time, resumable, and stopped by held-out patients."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import safetensors
import safetensors.numpy
import torch
from torch import nn

from hsiscope.core.errors import Cancelled, ModelError
from hsiscope.formats.files import writing
from hsiscope.learning.hardware import load_weights, weights_of
from hsiscope.learning.model_file import Arrays, under, within
from hsiscope.learning.run import CurvePoint, Run

_SAVE_EVERY_S = 60.0
_POINT_EVERY_STEPS = 20
_PATIENCE_CHECKS = 2


@dataclass(frozen=True)
class Schedule:
    """Attributes:
    rate: The learning rate, given the fraction of training that is done.
    least_steps: From then on, training stops when held-out accuracy stops rising, and the best
        weights since are kept. None trains to the end whatever the accuracy.
    """

    steps: int
    rate: Callable[[float], float]
    check_every: int
    least_steps: int | None = None
    longest_gradient: float | None = None


@dataclass
class _State:
    step: int = 0
    done: float = 0.0
    best_accuracy: float = -1.0
    checks_since_best: int = 0


def fit_network(
    network: nn.Module,
    optimiser: torch.optim.Optimizer,
    batch_loss: Callable[[int, np.random.Generator], torch.Tensor],
    held_out_accuracy: Callable[[], float] | None,
    schedule: Schedule,
    seed: int,
    run: Run,
) -> None:
    """Each step draws from a generator of its own, so a resumed run goes on as it would have."""
    path = run.checkpoint and Path(f"{run.checkpoint}.safetensors")
    state, best = _resume(path, network, optimiser)
    allowed_s, started_s, started_at = max(run.left_s, 1e-9), run.stopwatch.elapsed_s(), state.done
    saved_s, losses = started_s, []
    try:
        while state.done < 1:
            run.advance(state.done)
            rng = np.random.default_rng([seed, state.step])
            optimiser.param_groups[0]["lr"] = schedule.rate(state.done)
            if not network.training:
                network.train()
            loss = batch_loss(state.step, rng)
            losses.append(loss.item())
            if not math.isfinite(losses[-1]):
                raise ModelError(
                    "Training diverged. Lower the learning rate.", "Use --set learning_rate=..."
                )
            optimiser.zero_grad()
            loss.backward()
            if schedule.longest_gradient:
                nn.utils.clip_grad_norm_(network.parameters(), schedule.longest_gradient)
            optimiser.step()
            state.step += 1
            now_s = run.stopwatch.elapsed_s()
            spent = started_at + (1 - started_at) * (now_s - started_s) / allowed_s
            state.done = min(max(state.step / schedule.steps, spent), 1)

            accuracy = None
            # A run that is cut short before `least_steps` has no time for a slow check.
            is_last = state.done == 1 and (bool(best) or schedule.least_steps is None)
            if held_out_accuracy and (is_last or state.step % schedule.check_every == 0):
                network.eval()
                with torch.no_grad():
                    accuracy = held_out_accuracy()
                if state.step >= (schedule.least_steps or math.inf) and _is_best(state, accuracy):
                    best = weights_of(network)
            if accuracy is not None or state.step % _POINT_EVERY_STEPS == 0:
                run.on_point(CurvePoint(run.member, state.step, float(np.mean(losses)), accuracy))
                losses = []
            if now_s - saved_s > _SAVE_EVERY_S or state.done == 1:
                _save(path, network, optimiser, state, best)
                saved_s = now_s
    except Cancelled, KeyboardInterrupt:
        _save(path, network, optimiser, state, best)
        raise
    run.advance(1)
    if best:
        load_weights(network, best)
    network.eval()


def _is_best(state: _State, accuracy: float) -> bool:
    """Note a check's result, and end training if accuracy has stopped rising."""
    state.checks_since_best += 1
    if accuracy > state.best_accuracy:
        state.best_accuracy, state.checks_since_best = accuracy, 0
    if state.checks_since_best >= _PATIENCE_CHECKS:
        state.done = 1
    return state.checks_since_best == 0


def _save(
    path: Path | None,
    network: nn.Module,
    optimiser: torch.optim.Optimizer,
    state: _State,
    best: Arrays,
) -> None:
    if path is None:
        return
    arrays = under("network", weights_of(network)) | under("best", best)
    arrays |= under("state", {name: np.array(value) for name, value in asdict(state).items()})
    for index, moments in optimiser.state_dict()["state"].items():
        arrays |= under(f"optimiser.{index}", {k: v.cpu().numpy() for k, v in moments.items()})
    with writing(path, overwrite=True) as (draft,):
        draft.write_bytes(
            safetensors.numpy.save({k: np.array(v, order="C") for k, v in arrays.items()})
        )


def _resume(
    path: Path | None, network: nn.Module, optimiser: torch.optim.Optimizer
) -> tuple[_State, Arrays]:
    if path is None or not path.is_file():
        return _State(), {}
    try:
        arrays = safetensors.numpy.load(path.read_bytes())
    except safetensors.SafetensorError:  # Starting again loses only time.
        return _State(), {}
    load_weights(network, within("network", arrays))
    saved = optimiser.state_dict()
    for index, weight in enumerate(network.parameters()):
        for name, array in within(f"optimiser.{index}", arrays).items():
            moment = torch.tensor(array)
            # A fused optimiser needs each moment laid out like its weight.
            laid_out = torch.empty_like(weight).copy_(moment) if moment.ndim else moment
            saved["state"].setdefault(index, {})[name] = laid_out
    optimiser.load_state_dict(saved)
    state = _State(**{name: array.item() for name, array in within("state", arrays).items()})
    return state, within("best", arrays)
