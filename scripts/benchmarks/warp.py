"""The NURBF's fitness against dense NumPy, and the final warp against the exact formula and scikit-image."""

import random
from collections.abc import Callable

import cv2
import numpy as np
from deap import algorithms, base, creator, tools
from skimage.transform import PiecewiseAffineTransform, warp

from faceage_dist.evolve import ga
from faceage_dist.faces.markup import REFERENCE, transform
from faceage_dist.runtime.executor import InProcess
from faceage_dist.settings import GASettings, make_settings
from faceage_dist.warp.examples import prepare_examples
from faceage_dist.warp.fitness import warp_error
from faceage_dist.warp.render import warp_picture
from faceage_dist.warp.training import express, train_nurbf
from scripts.benchmarks.measure import Row, seconds
from tests.warp.dense import dense_fitness
from tests.warp.scenes import GENES, PLAIN, any_nurbf, error_from_formula, grown, head_turns, mottled, placed

PAPER = make_settings({"preset": "paper"}).ga


def run(quick: bool) -> list[Row]:
    pairs, nurbf = head_turns(REFERENCE, range(PAPER.pairs)), any_nurbf(0)
    examples = prepare_examples(REFERENCE, *pairs, PAPER.fitness_size)
    dense = dense_fitness(REFERENCE, *pairs, PAPER.fitness_size)
    ours, peer = seconds(lambda: warp_error(examples, nurbf), 200), seconds(lambda: dense(nurbf), 10)
    rows = [Row("NURBF fitness, 22 pairs of 64x64", 1e3 * ours, "ms", "dense NumPy", 1e3 * peer, peer / ours, "100x")]

    def training(settings: GASettings) -> Callable[[], object]:
        return lambda: train_nurbf(REFERENCE, *pairs, settings, 0, InProcess())

    rows.append(Row("GA, default preset", 1e3 * seconds(training(GASettings())), "ms"))
    generations = 50 if quick else PAPER.generations
    ours = seconds(training(PAPER.model_copy(update={"generations": generations})), 1) * PAPER.generations / generations
    peer = stock_seconds_per_generation() * PAPER.generations
    rows.append(Row("GA, paper preset", ours, "s", "stock DEAP and dense NumPy, scaled", peer, peer / ours))
    for name, shape in [("512x512", (512, 512)), ("12 megapixels", (4000, 3000))][: 1 if quick else 2]:
        rows += final_warp(name, shape)
    return rows


def final_warp(name: str, shape: tuple[int, int]) -> list[Row]:
    """The head fills the photo, so that every pixel moves. The peer reads bilinearly, its default, and we cubically."""
    photo = cv2.merge([mottled(seed, shape).astype(np.uint8) for seed in range(3)])
    target, to_photo, nurbf = grown(0), placed(shape, shape[0] / 260), any_nurbf(0)
    corners = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]) * shape[::-1]
    meshes = [np.concatenate([transform(to_photo, points), corners]) for points in (target, REFERENCE)]
    ours = seconds(lambda: warp_picture(photo, REFERENCE, target, to_photo, nurbf), 5)
    peer = seconds(lambda: warp(photo, PiecewiseAffineTransform.from_estimate(*meshes)), 3 if shape[0] < 1000 else 1)
    error = error_from_formula(shape, REFERENCE, target, to_photo, nurbf, samples=20_000)
    return [
        Row(f"final warp, {name}", 1e3 * ours, "ms", "scikit-image piecewise affine", 1e3 * peer, peer / ours, "20x"),
        Row(f"final warp, {name}: farthest from the exact formula", error, "px", target="at most 0.25"),
    ]


def stock_seconds_per_generation(generations: int = 2) -> float:
    """CPU seconds for one generation of the paper preset's GA on stock DEAP, with the dense NumPy fitness."""
    dense = dense_fitness(REFERENCE, *head_turns(REFERENCE, range(PAPER.pairs)), PAPER.fitness_size)
    if not hasattr(creator, "WarpGenes"):
        creator.create("WarpGenes", list, fitness=ga.Fitness)
    toolbox = base.Toolbox()
    toolbox.register("evaluate", lambda genes: (dense(express(np.clip(genes, -1, 1), PLAIN)),))
    toolbox.register("select", tools.selTournament, tournsize=ga.TOURNAMENT_SIZE)
    toolbox.register("mate", tools.cxTwoPoint)
    toolbox.register("mutate", tools.mutGaussian, mu=0, sigma=ga.MUTATION_SPREAD, indpb=ga.MUTATED_SHARE)
    start = creator.WarpGenes([0.0] * GENES)
    start.fitness.values = toolbox.evaluate(start)
    random.seed(0)
    arguments = [start] * PAPER.population, toolbox, ga.CROSSOVER_RATE, ga.MUTATION_RATE, generations
    return seconds(lambda: algorithms.eaSimple(*arguments, verbose=False), 1) / generations
