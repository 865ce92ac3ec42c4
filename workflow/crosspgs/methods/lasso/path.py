"""One LASSO path, as a coroutine that hands its heavy work to whoever runs it."""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from crosspgs.linalg.jit import kernel
from crosspgs.methods.lasso.batch import TOLERANCE, Batch, Solution
from crosspgs.methods.lasso.curvature import Curvature
from crosspgs.methods.lasso.design import Design
from crosspgs.methods.lasso.loss import Loss
from crosspgs.methods.lasso.segments import ONE_PIECE, Segments
from crosspgs.methods.lasso.sketch import Pass, Sketch
from crosspgs.methods.lasso.track import Track

_MIN_BATCH, _MAX_BATCH = 6, 12
_ROUGH = 0.03
_NEAR = 0.94  # A variant joins the working set when its gradient nears this share of its penalty.


@dataclass(frozen=True)
class Working:
    """A request to have `variants` at hand, and perhaps to cover them with the shared blocks."""

    variants: np.ndarray
    shares_blocks: bool
    caution: int


Path = Generator[Pass | Working, Any]


def trace_path(
    design: Design,
    loss: Loss,
    blocks: Segments,
    schedule: Callable[[float], np.ndarray],
    track: Track,
) -> Path:
    """Solve at each of the decreasing λ that `schedule(λ_max)` gives, and the track lacks."""
    sketch = Sketch(design)
    theta, eta = loss.fit_covariates(design.basis)
    residuals = loss.residuals(eta[None])
    # Where the covariates fit everyone, what is left is rounding error.
    explained = np.abs(residuals).sum() <= 1e-8 * np.abs(loss.residuals(loss.offset[None])).sum()
    lambda_max = 0.0 if explained else (yield from _lambda_max(design, sketch, residuals))
    lambdas = schedule(lambda_max)
    nothing = np.empty(0, np.int64), np.empty(0)
    last = Solution(lambda_max, *nothing, theta)
    solutions = track.solutions
    empty = [Solution(lam, *nothing, theta) for lam in lambdas[lambdas >= lambda_max]]
    if len(solutions) <= len(empty):
        track.add(empty[len(solutions) :])
    else:
        last = solutions[-1]
        eta = design.matrix.combine(last.effects[None], last.variants)[0]
        eta += loss.offset + last.theta @ design.basis
        yield from sketch.cover(loss.residuals(eta[None]), np.array([last.lam]))
    gradient = sketch.gradient(0) if lambda_max else np.empty(0, np.float32)
    slope, eta_slope = np.zeros_like(gradient), np.zeros_like(eta)
    curvature = Curvature(design, loss, blocks, eta)
    while not track.is_done and len(solutions) < len(lambdas):
        ahead, entrants = _plan(design, last, gradient, slope, lambdas[len(solutions) :])
        curvature.move_to(eta + eta_slope * (ahead.mean() - last.lam))
        # A rough look at the batch's middle and end finds nearly all that its working set needs.
        middle_and_end = np.unique(ahead[[(len(ahead) - 1) // 2, -1]])[::-1]
        scout = Batch(design, loss, middle_and_end, last, eta, entrants)
        yield from _solve_and_check(scout, curvature, sketch, _ROUGH)
        near = scout.effects.any(axis=0) | (scout.pressure(scout.gradients, scout.variants) > _NEAR)
        near |= np.abs(gradient[scout.variants]) > _NEAR * last.lam * design.factors[scout.variants]
        entrants = np.setdiff1d(scout.variants[near], last.variants, assume_unique=True)
        # Where each step costs a pass, it pays to start near the answer.
        is_coupled = curvature.is_coupled(len(last.variants) + len(entrants))
        batch = Batch(design, loss, ahead, last, eta, entrants, scout if is_coupled else None)
        while not (yield from _solve_and_check(batch, curvature, sketch, TOLERANCE)):
            pass
        track.add(fresh := batch.solutions())
        earlier = (ahead[-3], sketch.gradient(-3)) if len(ahead) > 2 else (last.lam, gradient)
        eta_slope = (eta - batch.eta[-1]) / max(last.lam - ahead[-1], 1e-3 * last.lam)
        last, eta, gradient = fresh[-1], batch.eta[-1].copy(), sketch.gradient(-1)
        slope = (earlier[1] - gradient) / np.float32(max(earlier[0] - last.lam, 1e-3 * last.lam))


def _lambda_max(
    design: Design, sketch: Sketch, residuals: np.ndarray
) -> Generator[Pass, np.ndarray, float]:
    """Return the smallest λ at which no variant is selected."""
    noise = float(np.linalg.norm(residuals))  # About the gradient of a common, null variant.
    yield from sketch.cover(residuals, np.array([noise * 4]))

    def largest(variants: np.ndarray) -> float:
        gradients = design.matrix.correlate(residuals, variants)[0]
        return float(np.max(np.abs(gradients) / design.factors[variants], initial=0))

    floor = largest(np.argmax(np.abs(sketch.gradient(0)) / design.factors, keepdims=True))
    lambda_max = max(floor, largest(sketch.suspects(floor / (noise * 4))))
    return lambda_max if lambda_max > 1e-9 * noise else 0.0  # The covariates span every variant.


def _plan(
    design: Design, last: Solution, gradient: np.ndarray, slope: np.ndarray, remaining: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Choose the next batch of λ, and the variants likely to enter during it."""
    entry = _entry_lambdas(gradient, slope, design.factors, last.lam)
    entry[last.variants] = 0
    # The more effects for each person, the more steps are saved by starting near the answer.
    is_crowded = len(last.variants) > max(design.layout.sizes.sum() / 10, ONE_PIECE)
    ahead, room = remaining[: _MIN_BATCH if is_crowded else _MAX_BATCH], _room(len(last.variants))
    entrants = np.flatnonzero(entry > ahead[-1])
    if len(entrants) > room:
        entrants = entrants[np.argsort(-entry[entrants], kind="stable")[:room]]
        count = max(_MIN_BATCH, int(np.sum(ahead >= entry[entrants[-1]])))
        ahead = ahead[:count] if count + 2 < len(remaining) else ahead
    return ahead, entrants


def _room(size: int) -> int:
    """Return how many variants may join a working set of `size` at once."""
    return 400 + 2 * size


def _solve_and_check(
    batch: Batch, curvature: Curvature, sketch: Sketch, tolerance: float
) -> Generator[Pass | Working, Any, bool]:
    """Solve on the working set, and tell whether all other variants meet the KKT conditions.

    If they do not, those that are near their penalty join the working set.
    """
    while True:
        yield Working(batch.variants, curvature.shares_blocks(batch.variants), curvature.caution)
        if batch.solve(curvature, tolerance):
            break
        curvature.caution += 1
    yield from sketch.cover(batch.residuals, batch.lambdas)
    level = 1.0 if tolerance == TOLERANCE else _NEAR
    suspects = np.setdiff1d(sketch.suspects(level), batch.variants, assume_unique=True)
    suspects, matrix = sketch.narrow(suspects, level), batch.design.matrix
    correlate = matrix.correlate if level == 1 else partial(matrix.correlate_digits, digits=2)
    gradients = correlate(batch.residuals, suspects)
    pressure = batch.pressure(gradients, suspects)
    if ((pressure - 1) * batch.design.factors[suspects] <= tolerance).all() and level == 1:
        return True
    count = min(_room(len(batch.variants)), (pressure > _NEAR).sum())
    near = np.argsort(-pressure, kind="stable")[:count]
    batch.admit(suspects[near], gradients[:, near])
    return False


@kernel
def _entry_lambdas(
    gradient: np.ndarray, slope: np.ndarray, factors: np.ndarray, lam: float
) -> np.ndarray:
    """Return the λ at which each gradient, continued in a straight line, nears its penalty."""
    entry = np.empty(len(gradient))
    for j in range(len(entry)):
        limit, at_zero = _NEAR * factors[j], gradient[j] - slope[j] * lam
        crossing = abs(at_zero) / (limit - (slope[j] if at_zero > 0 else -slope[j]))
        already = abs(gradient[j]) / limit
        entry[j] = already if already >= lam else crossing
    return entry
