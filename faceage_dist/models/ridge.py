"""Ridge regression whose predictions for people left out come in closed form."""

import math
from collections.abc import Sequence

import numpy as np

_BLOCK = 256


def left_out_predictions(
    scores: np.ndarray, targets: np.ndarray, people: np.ndarray, penalties: Sequence[float] | np.ndarray
) -> np.ndarray:
    """(penalties, n, k): what ridge regression with an intercept, fitted without a row's person, predicts for it.

    `scores` (n, m) are principal component scores, so centred and orthogonal; `people` are numbers from 0.
    """
    count = len(scores)
    energies = np.einsum("nm,nm->m", scores, scores, dtype=float)
    centred = targets - targets.mean(axis=0)
    moments = scores.T @ centred
    photos = np.bincount(people)
    by_person = np.argsort(people, kind="stable")
    # People with equally many photos are solved together.
    alike = [by_person[photos[people[by_person]] == size].reshape(-1, size) for size in np.unique(photos[people])]
    batches = [rows for all_rows in alike for rows in np.array_split(all_rows, math.ceil(all_rows.size / _BLOCK))]
    predictions = np.repeat(targets[None].astype(float), len(penalties), axis=0)
    for rows in filter(len, batches):
        own = scores[rows].astype(float)
        for predicted, penalty in zip(predictions, penalties, strict=True):
            shrunk = own / (energies + penalty)
            leverage = shrunk @ own.transpose(0, 2, 1) + 1 / count
            predicted[rows] -= np.linalg.solve(np.eye(rows.shape[1]) - leverage, centred[rows] - shrunk @ moments)
    return predictions
