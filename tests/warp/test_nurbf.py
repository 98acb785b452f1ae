import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from faceage_dist.faces.markup import CANVAS, REFERENCE
from faceage_dist.warp.nurbf import influence, influence_at, lattice, solve, uniform
from faceage_dist.warp.steps import NurbfStep, carry, fit_steps
from faceage_dist.warp.training import express
from tests.warp.dense import damped, dense_influence, outline
from tests.warp.scenes import GENES, PLAIN, any_nurbf, grown

POINTS = lattice(np.arange(10, 150, 7.0), np.arange(10, 200, 7.0))


@pytest.mark.parametrize("sub_controls", [3, 6, 32])
def test_a_constant_radius_is_the_rbf_warp(sub_controls):
    def rbf(points):
        kernels = np.exp(-((points - REFERENCE[:, None]) ** 2).sum(axis=2) / 35**2)
        return kernels / kernels.sum(axis=0)

    target = grown(0, 0.5)
    step = fit_steps(REFERENCE, target, uniform(REFERENCE, sub_controls, radius=35))[0][0]
    on_head = POINTS[step.surround.strength(POINTS) == 1]
    expected = rbf(on_head).T @ damped(rbf(REFERENCE), target - REFERENCE)
    assert np.abs(step.moves(on_head) - expected).max() < 0.02


@pytest.mark.parametrize("sub_controls", [3, 6, 11])
def test_compiled_influence_is_the_formula(sub_controls):
    genes = np.random.default_rng(sub_controls).uniform(-1, 1, len(REFERENCE) * (2 * sub_controls + 1))
    nurbf, points = express(genes, uniform(REFERENCE, sub_controls)), np.concatenate([POINTS, REFERENCE])
    assert np.abs(influence_at(nurbf, REFERENCE, points) - dense_influence(nurbf, REFERENCE, points)).max() < 1e-4


def test_influence_fields_sum_to_one_and_lie_around_their_controls():
    fields = influence(PLAIN, REFERENCE, CANVAS)
    x, y = REFERENCE[31].astype(int)
    assert np.allclose(fields.sum(axis=0), 1, atol=1e-5)
    assert fields[:, y, x].argmax() == 31


@given(st.integers(3, 12), st.integers(0, 999))
def test_the_most_extreme_genes_give_a_valid_nurbf(sub_controls, seed):
    genes = np.random.default_rng(seed).choice([-1.0, 1.0], 5 * (2 * sub_controls + 1))
    nurbf = express(genes, uniform(REFERENCE[:5], sub_controls, radius=1))
    assert (np.diff(nurbf.angles, append=nurbf.angles[:, :1] + 2 * np.pi) > 0).all()
    assert min(outline(*own)(np.linspace(0, 7, 200)).min() for own in zip(nurbf.angles, nurbf.radii, strict=True)) > 0.3
    assert nurbf.weights.min() > 0 and nurbf.weights.sum() == pytest.approx(1)


@pytest.mark.parametrize(("gene", "part"), [(2, "angles"), (8, "radii"), (12, "weights")])
def test_each_kind_of_gene_changes_the_finished_warp(gene, part):
    genes = np.random.default_rng(0).uniform(-1, 1, GENES).reshape(-1, 13)
    genes[::2, gene] = -1
    before = express(genes, PLAIN)
    genes[::2, gene] = 1
    after = express(genes, PLAIN)
    changed = [name for name in vars(before) if not np.array_equal(getattr(before, name), getattr(after, name))]
    one, other = (carry(fit_steps(REFERENCE, grown(0), nurbf)[0], POINTS) for nurbf in (before, after))
    assert changed == [part]
    assert np.abs(one - other).max() > 0.1


def test_a_shift_of_all_controls_shifts_everything():
    nurbf = any_nurbf(1)
    coefficients = solve(influence_at(nurbf, REFERENCE, REFERENCE), np.full(REFERENCE.shape, 7, np.float32))
    assert np.allclose(influence_at(nurbf, REFERENCE, POINTS).T @ coefficients, 7, atol=0.01)


def test_a_move_that_would_fold_is_made_in_several_steps():
    target = REFERENCE * [1, 0.25] + [0, 75]
    steps, _ = fit_steps(REFERENCE, target, PLAIN)
    assert sum(isinstance(step, NurbfStep) for step in steps) > 1
    assert np.abs(carry(steps, REFERENCE) - target).max() < 0.2
