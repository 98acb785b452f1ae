"""How far to believe predictions, judged on people whom the formulas behind them never saw."""

import numpy as np
from scipy.special import ndtri, stdtr

# Belief rises from none to full between these scores, in standard errors.
DOUBTED, BELIEVED = 2.0, 3.0
# How much of the other components' mean score a component may borrow.
BORROWED = 4.5
FEWEST_PEOPLE = 4


def support(predicted: np.ndarray, actual: np.ndarray, people: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The factor, from 0 to 1, to put on each component's held-out predictions: (..., k, n) -> (..., k).

    It is the slope of the actual values on the predicted ones, faded out unless a jackknife over the people shows
    that it is above zero. Weak signs count for more when the other components show them too.
    """
    starts = np.unique(people, return_index=True)[1]
    products, squares = (np.add.reduceat(weights * predicted * other, starts, axis=-1) for other in (actual, predicted))
    count = products.shape[-1]
    product, square = products.sum(axis=-1), squares.sum(axis=-1)
    slope = product / (square + 1e-20)
    without_each = (product[..., None] - products) / (square[..., None] - squares + 1e-20)
    standard_error = np.sqrt((count - 1) * without_each.var(axis=-1)) + 1e-12
    score = ndtri(stdtr(count - 1, slope / standard_error))
    capped = score.clip(-DOUBTED, DOUBTED)
    others = (capped.sum(axis=-1, keepdims=True) - capped) / (score.shape[-1] + 8)
    # Among few people, the components are lucky or unlucky together.
    borrowed = BORROWED * (1 - FEWEST_PEOPLE / count) ** 2 * others.clip(0)
    belief = (score + borrowed - DOUBTED) / (BELIEVED - DOUBTED)
    # A slope within its error of 1 is no reason to shrink.
    return (slope + standard_error).clip(0, 1) * (slope > 0) * belief.clip(0, 1)
