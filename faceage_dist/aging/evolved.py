"""The local mean change, plus a change of the subject's own that is evolved from the example pairs."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from faceage_dist.aging.mean_difference import mean_difference, share_of_span
from faceage_dist.aging.method import Change, Task
from faceage_dist.database.pairs import Pairs
from faceage_dist.faces.markup import FACE_POINTS, face_mask
from faceage_dist.faces.tone import without_lighting
from faceage_dist.models.morphable import Traits, fit_local_models
from faceage_dist.models.pca import fit_pca
from faceage_dist.models.ridge import left_out_predictions

Predictor = Callable[[np.ndarray], np.ndarray]
LAST = -1
_STEPS = 3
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
            change = task.encoding.model.change((shapes[generation], textures[generation])) * share_of_span(task, pairs)
            own[generation] = own.get(generation, Traits.none()) + change
    final = own.pop(LAST, Traits.none())
    record = mean.record | {"evolved_share": _shares(final, mean.traits), "evolutions": evolutions}
    earlier = {generation: mean.traits + own[generation] for generation in sorted(own)}
    return replace(mean, traits=mean.traits + final, record=record, earlier=earlier)


def _own_change(task: Task, pairs: Pairs, part: int, evolutions: list[dict[str, Any]]) -> dict[int, np.ndarray]:
    """Psi delta for the shape or the texture, in the global model's code, by generation."""
    options, codes, code = task.settings.examples, task.encoding.deviations[part], task.code[part]
    firsts, seconds = codes[pairs.firsts], codes[pairs.seconds]
    models = fit_local_models(firsts, seconds, pairs.weights, options.modes)
    if not len(models.before.variances) or not len(models.aging.variances):
        return {LAST: np.zeros_like(code)}
    # Whatever is unusual in a first photo, by chance or not, tends to be less so in the second. Formulas of the first
    # photo mostly learn that, and make everyone more average. Formulas of the face midway can learn only real change.
    lead = 0.5 if options.inputs == "midway" else 0.0
    alphas = models.before.project(firsts + lead * (seconds - firsts - models.aging.mean))
    deltas = models.aging.project(seconds - firsts)

    def change(predict: Predictor) -> np.ndarray:
        own = np.zeros_like(code)
        for _ in range(_STEPS if lead else 1):
            own = predict(models.before.project(code + lead * own)) @ models.aging.components
        return models.within_examples(code + models.aging.mean, own)

    if options.predictor == "ridge":
        return {LAST: change(_ridge(alphas, deltas, pairs))}
    from faceage_dist.evolve.formulas import evolve_formulas

    name, letter = list(_PARTS.items())[part]
    variables = [f"{letter}{index}" for index in range(alphas.shape[1])]
    formulas = evolve_formulas(
        alphas, deltas, pairs.people, pairs.weights, variables, task.settings.gp, task.seed(name), task.executor
    )
    evolutions.append(
        {
            "part": name,
            "ages": pairs.ages,
            "formulas": formulas.describe(),
            "fitness_curve": np.round(formulas.fitness_curve, 4).tolist(),
            "evaluations": formulas.evaluations,
            "cpu_seconds": formulas.cpu_seconds,
        }
    )
    earlier = {at: change(partial(formulas.predict, generation=at)) for at in formulas.generations_kept[:-1]}
    return earlier | {LAST: change(formulas.predict)}


def _ridge(alphas: np.ndarray, deltas: np.ndarray, pairs: Pairs) -> Predictor:
    """The plain rival of evolution. Its penalty, too, is chosen on people left out."""
    basis = fit_pca(alphas, alphas.shape[1])
    scores, energies = basis.project(alphas), basis.variances * len(alphas)
    penalties, people = np.geomspace(0.001, 1000, 13) * energies.mean(), np.unique(pairs.people, return_inverse=True)[1]
    if people.max() < 3:
        return lambda alpha: np.zeros(deltas.shape[1])
    errors = ((left_out_predictions(scores, deltas, people, penalties) - deltas) ** 2).sum(axis=2) @ pairs.weights
    slopes = scores.T @ deltas / (energies + penalties[errors.argmin()])[:, None]
    return lambda alpha: basis.project(alpha) @ slopes


def _shares(own: Traits, mean: Traits) -> dict[str, float]:
    """The size of the evolved change, over its size plus that of the mean change."""
    sizes = np.array(
        [
            [np.linalg.norm(change.geometry[:FACE_POINTS]), np.linalg.norm(without_lighting(change.tone)[face_mask()])]
            for change in (own, mean)
        ]
    )
    return dict(zip(_PARTS, np.round(sizes[0] / (sizes.sum(axis=0) + 1e-9), 3).tolist(), strict=True))
