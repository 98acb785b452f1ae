"""The local mean change, plus a change of the subject's own that is evolved from the example pairs."""

from typing import Any

import numpy as np

from faceage_dist.aging.mean_difference import mean_difference, reach
from faceage_dist.aging.method import Change, Task
from faceage_dist.database.pairs import Pairs
from faceage_dist.faces.markup import FACE_POINTS, face_mask
from faceage_dist.faces.tone import without_lighting
from faceage_dist.models.morphable import LocalModels, Traits, fit_local_models

from faceage_dist import tune as T
LAST = -1
_PARTS = {"shape": "g", "texture": "t"}


def evolved(task: Task) -> Change:
    options = task.settings.examples
    from_pairs = options.mean == "pairs" or bool(task.subject.chosen)
    mean = mean_difference(task, task.group, options.pairs, alike=True, from_pairs=from_pairs)
    evolutions: list[dict[str, Any]] = []
    own: dict[int, Traits] = {}
    for pairs in mean.examples if options.predictor == "ridge" or task.settings.gp.generations else ():
        shapes, textures = (_own_change(task, pairs, part, evolutions) for part in range(2))
        for generation in shapes.keys() & textures.keys():
            change = task.encoding.model.change((shapes[generation], textures[generation])) * reach(task, pairs)
            own[generation] = own.get(generation, Traits.none()) + change
    final = own.pop(LAST, Traits.none())
    record = mean.record | {"evolved_share": _shares(final, mean.traits), "evolutions": evolutions}
    return Change(mean.traits + final, record, mean.examples, {key: mean.traits + own[key] for key in sorted(own)})


def _own_change(task: Task, pairs: Pairs, part: int, evolutions: list[dict[str, Any]]) -> dict[int, np.ndarray]:
    """Psi delta for the shape or the texture, in the global model's code, by generation."""
    from faceage_dist.evolve.formulas import evolve_formulas

    codes, code = task.encoding.deviations[part], task.code[part]
    firsts, seconds = codes[pairs.firsts], codes[pairs.seconds] * T.m_carry[part]
    models = fit_local_models(firsts, seconds, pairs.weights, task.settings.examples.modes)
    if not len(models.before.variances) or not len(models.aging.variances):
        return {LAST: np.zeros_like(code)}
    spread = np.sqrt(models.before.variances)
    alphas, alpha = models.before.project(firsts) / spread, models.before.project(code) / spread
    deltas = models.aging.project(seconds - firsts)
    if task.settings.examples.predictor == "ridge":
        return {LAST: _decoded(models, code, _ridge(alphas, deltas, pairs.weights, alpha))}

    name, letter = list(_PARTS.items())[part]
    variables = [f"{letter}{index}" for index in range(len(alpha))]
    formulas = evolve_formulas(
        alphas, deltas, pairs.people, pairs.weights, variables, task.settings.gp, task.seed(name), task.executor
    )
    evolutions.append({
        "part": name,
        "ages": pairs.ages,
        "formulas": formulas.describe(),
        "fitness_curve": np.round(formulas.fitness_curve, 4).tolist(),
        "evaluations": formulas.evaluations,
        "cpu_seconds": formulas.cpu_seconds,
    })
    deltas_at = {generation: formulas.predict(alpha, generation) for generation in formulas.generations_kept[:-1]}
    return {key: _decoded(models, code, delta) for key, delta in (deltas_at | {LAST: formulas.predict(alpha)}).items()}


def _decoded(models: LocalModels, code: np.ndarray, delta: np.ndarray) -> np.ndarray:
    return models.within_examples(code + models.aging.mean, delta @ models.aging.components)


def _ridge(alphas: np.ndarray, deltas: np.ndarray, weights: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    from sklearn.linear_model import RidgeCV

    ridge = RidgeCV(np.geomspace(0.01, 100, 9), alpha_per_target=True).fit(alphas, deltas, weights)
    return np.ravel(ridge.predict(alpha[None]))


def _shares(own: Traits, mean: Traits) -> dict[str, float]:
    """The size of the evolved change, over its size plus that of the mean change."""
    sizes = np.array([
        [np.linalg.norm(change.geometry[:FACE_POINTS]), np.linalg.norm(without_lighting(change.tone)[face_mask()])]
        for change in (own, mean)
    ])
    return dict(zip(_PARTS, np.round(sizes[0] / (sizes.sum(axis=0) + 1e-9), 3).tolist(), strict=True))
