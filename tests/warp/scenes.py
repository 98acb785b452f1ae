"""Shapes and pictures whose true warp is known."""

import cv2
import numpy as np

from faceage_dist.faces.markup import BETWEEN_PUPILS, CANVAS, REFERENCE, transform
from faceage_dist.warp.nurbf import lattice, uniform
from faceage_dist.warp.render import backward_offsets
from faceage_dist.warp.steps import fit_steps
from faceage_dist.warp.training import express
from tests.warp.dense import dense_carry

PLAIN = uniform(REFERENCE, 6)
GENES = 2 * PLAIN.radii.size + len(REFERENCE)


def any_nurbf(seed):
    return express(np.random.default_rng(seed).uniform(-1, 1, GENES), PLAIN)


def grown(seed, amount=1.0):
    """The reference with a longer jaw, a smaller skull and some jitter. An amount of 1 moves points up to 20 px."""
    x, y = (REFERENCE - BETWEEN_PUPILS).T
    move = np.column_stack([x * y / 900, 0.08 * y + y * y / 900])
    return REFERENCE + amount * (move + np.random.default_rng(seed).normal(0, 0.25, move.shape))


def placed(shape, scale, turn=0.0):
    """The similarity that puts the canvas in the middle of a photo."""
    linear = scale * np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])
    return np.column_stack([linear, np.array(shape[::-1]) / 2 - linear @ CANVAS[::-1] / 2])


def mottled(seed, shape=CANVAS):
    noise = np.random.default_rng(seed).random(shape, np.float32)
    return cv2.normalize(cv2.GaussianBlur(noise, (0, 0), 3), None, 0, 255, cv2.NORM_MINMAX)


def turned(points, angle=0.2):
    """Where points on a round head with a nose are seen after it turns."""
    x, y = (points - BETWEEN_PUPILS).T
    depth = 70 * np.exp(-((x / 62) ** 4) - (y / 95) ** 4) + 22 * np.exp(-((x / 12) ** 2) - ((y - 24) / 22) ** 2)
    return np.column_stack([x * np.cos(angle) + (depth - 40) * np.sin(angle), y]) + BETWEEN_PUPILS


def head_turns(controls, seeds):
    """Pairs from turned to frontal heads, each with its own markings, in the order that training takes them."""
    columns, rows = (np.arange(side) for side in CANVAS[::-1])
    seen_at = turned(lattice(columns, rows))[:, 0].reshape(CANVAS)
    frontal = np.array([mottled(seed) for seed in seeds])
    aside = np.array([[np.interp(columns, *row) for row in zip(seen_at, head, strict=True)] for head in frontal])
    return aside, np.array([turned(controls)] * len(frontal)), frontal, np.array([controls] * len(frontal))


def error_from_formula(shape, source, target, to_photo, nurbf, samples=3000):
    """The render's greatest distance from the exact formula, in photo pixels: at random, and around the landmarks."""
    (rows, columns), offsets = backward_offsets(shape, source, target, to_photo, nurbf)
    corner, size, random = (
        np.array([columns.start, rows.start]),
        np.array(offsets.shape[1::-1]),
        np.random.default_rng(0),
    )
    near = transform(to_photo, random.normal(random.choice(target, samples), 2)) - corner
    x, y = np.concatenate([near, random.random((samples, 2)) * size]).clip(0, size - 1).astype(int).T
    pixels = np.column_stack([x, y]) + corner
    steps, _ = fit_steps(target, source, nurbf, scale=np.hypot(*to_photo[0, :2]))
    exact = dense_carry(steps, transform(cv2.invertAffineTransform(to_photo), pixels))
    return np.hypot(*(pixels + offsets[y, x] - transform(to_photo, exact)).T).max()
