"""Evolve a NURBF on example pairs, starting from the uniform RBF."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from faceage_dist.evolve.ga import evolve_genes
from faceage_dist.runtime.executor import Executor
from faceage_dist.settings import GASettings
from faceage_dist.warp.examples import Examples, prepare_examples
from faceage_dist.warp.fitness import warp_error
from faceage_dist.warp.nurbf import Nurbf, uniform

# What a gene of 1 does. Within these, sub-controls keep their order and no outline reaches its own centre.
SECTORS_TURNED = 0.35
RADIUS_FACTOR = 1.6
WEIGHT_FACTOR = 3.0


@dataclass(frozen=True)
class Trained:
    nurbf: Nurbf
    fitness_curve: np.ndarray
    """The uniform RBF's error, then the least after each generation."""
    evaluations: int
    cpu_seconds: float


def train_nurbf(
    reference: np.ndarray,
    firsts: np.ndarray,
    first_points: np.ndarray,
    seconds: np.ndarray,
    second_points: np.ndarray,
    settings: GASettings,
    seed: np.random.SeedSequence | int,
    executor: Executor,
) -> Trained:
    """The NURBF on `reference` (u, 2) that best warps each of `firsts` onto its second.

    Pictures are grey (n, H, W), turned and scaled onto the canvas but with their own shape; their landmarks are
    (n, u, 2). The leading `settings.pairs` are used.
    """
    start = uniform(reference, settings.sub_controls)
    if settings.generations == 0 or len(firsts) == 0:
        return Trained(start, np.empty(0), 0, 0.0)
    used = slice(settings.pairs)
    examples = prepare_examples(
        reference, firsts[used], first_points[used], seconds[used], second_points[used], settings.fitness_size
    )
    error = partial(gene_error, examples, start)
    neutral = np.zeros(2 * start.radii.size + len(reference), np.float32)
    best = evolve_genes(error, neutral, settings.generations, settings.population, seed, executor, "Evolving the warp")
    return Trained(express(best.genes, start), best.fitness_curve, best.evaluations, best.cpu_seconds)


def express(genes: np.ndarray, start: Nurbf) -> Nurbf:
    """`start` altered by 2uv + u genes in [-1, 1]: for each control in turn, v angles, v radii and a weight."""
    count, sub_controls = start.radii.shape
    genes = genes.reshape(count, 2 * sub_controls + 1)
    angles = start.angles + genes[:, :sub_controls] * (SECTORS_TURNED * 2 * np.pi / sub_controls)
    radii = start.radii * RADIUS_FACTOR ** genes[:, sub_controls:-1]
    weights = start.weights * WEIGHT_FACTOR ** genes[:, -1]
    return Nurbf(angles, radii, weights / weights.sum())


def gene_error(examples: Examples, start: Nurbf, genes: np.ndarray) -> float:
    return warp_error(examples, express(genes, start))
