import numpy as np
import pytest

from faceage_dist.faces.markup import CANVAS, REFERENCE
from faceage_dist.runtime.executor import InProcess
from faceage_dist.settings import GASettings
from faceage_dist.warp.examples import prepare_examples
from faceage_dist.warp.fitness import warp_error
from faceage_dist.warp.nurbf import lattice, uniform
from faceage_dist.warp.steps import carry, fit_steps
from faceage_dist.warp.training import train_nurbf
from tests.warp.dense import dense_fitness
from tests.warp.scenes import PLAIN, any_nurbf, head_turns, turned

# As many as in the paper's head turn: outline, brows, eyes, nose, mouth and skull.
FEW = REFERENCE[[0, 3, 5, 7, 9, 11, 14, 15, 18, 21, 24, 31, 36, 39, 43, 67, 48, 54, 57, 68, 70, 72, 76]]


@pytest.fixture(scope="module")
def turns():
    return head_turns(REFERENCE, range(3))


@pytest.mark.parametrize("size", [30, 64])
def test_compiled_fitness_is_the_dense_one(turns, size):
    # Without a move to undo, the field is flat and the two must agree closely. With one, its lattice is coarse.
    firsts, points, seconds, _ = turns
    shifted = firsts, points + np.array([3.3, -30]), seconds, points
    for pairs, tolerance in ((shifted, 2e-4), (turns, 0.02)):
        compiled = warp_error(prepare_examples(REFERENCE, *pairs, size), any_nurbf(0))
        assert compiled == pytest.approx(dense_fitness(REFERENCE, *pairs, size)(any_nurbf(0)), abs=tolerance)


def test_the_error_ignores_exposure_and_sees_misplaced_landmarks(turns):
    firsts, first_points, seconds, second_points = turns
    right = warp_error(prepare_examples(REFERENCE, firsts / 3 + 40, *turns[1:], 64), PLAIN)
    assert right == pytest.approx(warp_error(prepare_examples(REFERENCE, *turns, 64), PLAIN), rel=0.02)
    assert (
        warp_error(prepare_examples(REFERENCE, firsts, first_points + 3, seconds, second_points, 64), PLAIN) > 5 * right
    )


def test_folds_are_penalised_where_the_pictures_cannot_tell():
    blank, points = np.zeros((1, *CANVAS)), REFERENCE[None]
    mirrored = points * [-1, 1] + [159, 0]
    assert warp_error(prepare_examples(REFERENCE, blank, points + 5, blank, points, 32), PLAIN) == 0
    assert warp_error(prepare_examples(REFERENCE, blank, mirrored, blank, points, 32), PLAIN) > 1


def test_on_a_head_turn_the_evolved_warp_beats_the_best_uniform_rbf():
    settings = GASettings(generations=100, population=24, fitness_size=64)
    evolved = train_nurbf(FEW, *head_turns(FEW, range(4)), settings, 0, InProcess()).nurbf
    rivals = [uniform(FEW, 6, radius) for radius in np.geomspace(8, 100, 23)]
    unseen = prepare_examples(FEW, *head_turns(FEW, range(4, 8)), 64)
    face = lattice(np.arange(35, 125, 3.0), np.arange(60, 170, 3.0))

    def distance_from_truth(nurbf):
        return np.hypot(*(carry(fit_steps(FEW, turned(FEW), nurbf)[0], face) - turned(face)).T).mean()

    assert warp_error(unseen, evolved) < 0.6 * min(warp_error(unseen, rival) for rival in rivals)
    assert distance_from_truth(evolved) < 0.7 * min(map(distance_from_truth, rivals))


def test_no_generations_leaves_the_uniform_rbf(turns):
    trained = train_nurbf(REFERENCE, *turns, GASettings(generations=0), 0, InProcess())
    assert np.array_equal(trained.nurbf.radii, PLAIN.radii) and trained.evaluations == 0


def test_ray_evolves_the_same_warp(turns, ray_executor):
    here, there = (
        train_nurbf(REFERENCE, *turns, GASettings(), 3, executor) for executor in (InProcess(), ray_executor)
    )
    assert here.fitness_curve[-1] < here.fitness_curve[0]
    np.testing.assert_equal(vars(here.nurbf), vars(there.nurbf))
    np.testing.assert_equal(here.fitness_curve, there.fitness_curve)
