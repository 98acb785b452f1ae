"""Carry landmarks onto others without a fold, as a chain of steps that are each one-to-one.

The NURBF makes the move, in one step unless that would fold. What its damping leaves over, at landmarks that
crowd together, is taken up by ever narrower round kernels. Lengths are in canvas pixels, and points are (n, 2).
"""

from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from faceage_dist.warp.kernels import add_round_kernels
from faceage_dist.warp.nurbf import Nurbf, influence_at, lattice, packed, solve

# The warp is gone at this multiple of the ellipse that holds the landmarks.
FADED = 1.6
# No step shortens any line by more than this share, so none can bring two points together.
MOST_SQUEEZE = 0.6
MOST_NURBF_STEPS = 12
LANDING_RADII = (16, 8, 4, 4, 2, 2, 1, 1)
LANDING_DAMPING = 0.03
# Near enough, in photo pixels.
LANDED = 0.12


@dataclass(frozen=True)
class Surround:
    """The ellipse that holds the head, and the margin around it across which the warp fades."""

    centre: np.ndarray
    half_axes: np.ndarray

    @classmethod
    def of(cls, points: np.ndarray) -> "Surround":
        low, high = points.min(axis=0), points.max(axis=0)
        centre, half_sides = (low + high) / 2, (high - low) / 2
        return cls(centre, half_sides * np.hypot(*((points - centre) / half_sides).T).max())

    def strength(self, points: np.ndarray) -> np.ndarray:
        """One on the head and exactly zero beyond the margin, with no kink between."""
        x, y = ((points - self.centre) / self.half_axes).T
        inside = np.clip((FADED - np.sqrt(x * x + y * y)) / (FADED - 1), 0, 1)
        return inside * inside * (3 - 2 * inside)

    def lattice(self, side: int) -> np.ndarray:
        """side x side points over all that can move."""
        across = np.linspace(-FADED, FADED, side)
        return self.centre + self.half_axes * lattice(across, across)


@dataclass(frozen=True)
class NurbfStep:
    controls: np.ndarray
    coefficients: np.ndarray
    nurbf: Nurbf
    surround: Surround

    @property
    def radius(self) -> float:
        """The size of the finest detail in the step."""
        return float(self.nurbf.radii.min())

    def moves(self, points: np.ndarray) -> np.ndarray:
        moves = self.coefficients.T @ influence_at(self.nurbf, self.controls, points)
        return (moves * self.surround.strength(points)).T


@dataclass(frozen=True)
class LandingStep:
    controls: np.ndarray
    coefficients: np.ndarray
    radius: float

    def moves(self, points: np.ndarray) -> np.ndarray:
        rows, controls, coefficients = packed(points.T, self.controls, self.coefficients)
        moves = np.zeros_like(rows)
        add_round_kernels(rows, controls, np.float32(self.radius), coefficients, moves)
        return moves.T


Step = NurbfStep | LandingStep
AnyStep = TypeVar("AnyStep", NurbfStep, LandingStep)


def fit_steps(start: np.ndarray, end: np.ndarray, nurbf: Nurbf, scale: float = 1) -> tuple[list[Step], Surround]:
    """Steps that, taken in order, carry the points `start` to `end`, and the region outside which nothing moves.

    `scale` is photo pixels to a canvas pixel. Points that would have to pass through each other stop side by side.
    """
    at, end = packed(start, end)
    surround = Surround.of(np.vstack([at, end]))
    steps: list[Step] = []
    for _ in range(MOST_NURBF_STEPS):
        whole = NurbfStep(at, solve(influence_at(nurbf, at, at), end - at), nurbf, surround)
        steps.append(_without_folds(whole, surround.lattice(32)))
        at = at + steps[-1].moves(at)
        if steps[-1] is whole:
            break
    for radius in LANDING_RADII:
        if np.abs(end - at).max() < LANDED / scale:
            break
        steps.append(_landing_step(at, end - at, radius, LANDED / scale))
        at = at + steps[-1].moves(at)
    return steps, surround


def carry(steps: list[Step], points: np.ndarray) -> np.ndarray:
    for step in steps:
        points = points + step.moves(points)
    return points


def relaxed(steps: list[Step]) -> list[Step]:
    """For a twist too tight for pixels to follow: without the narrowest landing step or, with none left, less far."""
    if isinstance(steps[-1], LandingStep):
        return steps[:-1]
    return [replace(step, coefficients=0.8 * step.coefficients) for step in steps]


def _landing_step(at: np.ndarray, left: np.ndarray, radius: float, near_enough: float) -> LandingStep:
    x, y = at.T / radius
    kernels = np.exp(-np.minimum((x - x[:, None]) ** 2 + (y - y[:, None]) ** 2, 20))
    # Asking little of each point keeps one that can't land from holding back the step of all the others.
    asked = left / np.maximum(1, np.hypot(*left.T) / (0.4 * radius))[:, None]
    coefficients = np.linalg.solve(kernels + LANDING_DAMPING * np.eye(len(at)), asked)
    moving = np.abs(coefficients).max(axis=1) > near_enough / 5
    around = radius * np.linspace(-1.2, 1.2, 5)
    # Kernels that push gently can't come near a fold.
    pushing = at[np.abs(coefficients).max(axis=1) > 0.05 * radius]
    probes = (pushing[:, None] + lattice(around, around)).reshape(-1, 2)
    return _without_folds(LandingStep(at[moving], coefficients[moving], radius), probes)


def _without_folds(step: AnyStep, probes: np.ndarray) -> AnyStep:
    """`step`, shortened if at any of `probes` it squeezes too hard: that is, by the least eigenvalue of its strain."""
    nudge = step.radius / 20
    nudged = np.concatenate([probes + offset for offset in ([0, 0], [nudge, 0], [0, nudge])], dtype=np.float32)
    here, right, below = step.moves(nudged).reshape(3, -1, 2)
    (xx, yx), (xy, yy) = (right - here).T / nudge, (below - here).T / nudge
    squeeze = np.max(np.hypot(xx - yy, xy + yx) - xx - yy, initial=0) / 2
    return step if squeeze <= MOST_SQUEEZE else replace(step, coefficients=step.coefficients * MOST_SQUEEZE / squeeze)
