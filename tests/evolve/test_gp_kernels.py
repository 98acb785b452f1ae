from collections import Counter

import numpy as np
import pytest
from deap.gp import PrimitiveTree

from faceage_dist.evolve.gp.cases import training_cases
from faceage_dist.evolve.gp.forest import MAX_SIZE
from faceage_dist.evolve.gp.functions import ABS, MUL, VARIABLE, apply
from faceage_dist.evolve.gp.generations import CHAMPION, LITTER, advance, empty_population, gain
from faceage_dist.evolve.gp.search import breeding_rules, next_goal
from faceage_dist.evolve.gp.sums import fit_sum
from faceage_dist.evolve.gp.terms import NAMES, Term, deap_nodes, evaluate, term_at
from faceage_dist.settings import GPSettings
from tests.evolve.stock_deap import BINARY, UNARY, deap_values, variable_names

NO_VARIATION = {"crossover_rate": 0, "node_mutation_rate": 0, "subtree_mutation_rate": 0}


class Breeding:
    """A first generation on a noisy target, in which no tree is ever good enough to end the run."""

    def __init__(self, **settings):
        generator = np.random.default_rng(0)
        self.inputs = generator.normal(size=(40, 4)).astype(np.float32)
        target = self.inputs[:, 0] * self.inputs[:, 1] + self.inputs[:, 2] + generator.normal(size=40)
        self.cases = training_cases(self.inputs.T, target[None], np.arange(40), generator.uniform(0.5, 1, 40))
        self.rules = breeding_rules(GPSettings(**settings))
        self.trees = empty_population(self.cases.columns, 240, seed=1)
        self.goal = next_goal(self.cases, 0, fit_sum(self.cases, 0), self.trees)
        self.advance(1, start=True)

    def advance(self, generations, start=False, bar=0.0):
        errors = np.zeros(generations)
        return errors[: advance(self.trees, self.rules, self.goal, bar, start, errors)[0]]

    def members(self):
        terms = (term_at(self.trees.forest, root) for root in self.trees.roots[:CHAMPION].tolist())
        return [PrimitiveTree(deap_nodes(term, variable_names(4))) for term in terms]


def names(tree):
    return tuple(node.name for node in tree)


@pytest.mark.parametrize("name", NAMES)
def test_each_function_equals_its_oracle_and_stays_finite(name):
    sizes = np.concatenate([[0, 1, 1e-3], np.geomspace(1e-9, 6e7, 60)]).astype(np.float32)
    a, b = (grid.ravel() for grid in np.meshgrid(*[np.concatenate([sizes, -sizes])] * 2))
    values = np.empty_like(a)
    apply(NAMES.index(name), a, b, values)
    assert np.isfinite(values).all()
    np.testing.assert_allclose(values, BINARY[name](a, b) if name in BINARY else UNARY[name](a), rtol=2e-6)


@pytest.mark.parametrize("selection", ["tournament", "proportionate"])
def test_the_values_kept_in_the_population_are_those_that_deap_computes(selection):
    breeding = Breeding(selection=selection)
    breeding.advance(40)
    assert breeding.trees.forest.state["kept"] > 5, "the forest has been cleared"
    members = breeding.members()
    expected = np.array([deap_values(tree, breeding.inputs) for tree in members])
    # A rare case differs by more, where a tree divides by a difference that is all rounding.
    assert (
        np.isclose(breeding.trees.forest.values[breeding.trees.roots[:CHAMPION], :40], expected, 1e-3, 1e-4).mean()
        > 0.998
    )
    assert {name for tree in members for name in names(tree)} >= set(NAMES)


def test_the_gain_is_the_fall_in_error_when_every_weight_is_refitted():
    breeding = Breeding()
    cases, x = breeding.cases, [Term(VARIABLE, value=column) for column in range(4)]
    held, new = Term(ABS, (x[1],)), Term(MUL, (x[0], x[1]))
    fit = fit_sum(cases, 0, (held,))

    def least_error(*terms):
        free, (weights, axes, passed) = [evaluate(term, cases.columns) for term in terms], cases.basis
        penalty = np.diag(np.r_[np.sqrt(abs(1 / (fit.beliefs @ passed) - 1)), np.zeros(len(free))])
        design = np.vstack([(np.vstack([axes, free]) * np.sqrt(weights)).T, penalty])
        return np.linalg.lstsq(design, np.r_[cases.targets[0] * np.sqrt(weights), np.zeros(len(penalty))])[1][0]

    rows = next_goal(cases, 0, fit, breeding.trees).rows
    gained = gain(evaluate(new, cases.columns), rows)
    assert gained == pytest.approx(least_error(held) - least_error(held, new), rel=0.01)
    assert gain(evaluate(held, cases.columns), rows) < 1e-3 * gained


def test_the_first_generation_is_ramped_half_and_half():
    members = Breeding().members()
    full, grown = members[::2], members[1::2]
    assert Counter(tree.height for tree in full) == {1: 42, 2: 39, 3: 39}
    assert {tree.height for tree in grown} == {1, 2, 3}
    assert np.mean([len(tree) for tree in grown]) < 0.8 * np.mean([len(tree) for tree in full])


@pytest.mark.parametrize("max_depth", [1, 4, 17])
def test_trees_reach_their_limits_and_never_pass_them(max_depth):
    breeding = Breeding(max_depth=max_depth, selection="proportionate", subtree_mutation_rate=0.5)
    breeding.advance(150)
    members = breeding.members()
    assert max(tree.height for tree in members) == max_depth
    assert max(map(len, members)) <= MAX_SIZE


def test_clearing_the_forest_keeps_the_trees_and_the_champion_and_nothing_else():
    breeding = Breeding(subtree_mutation_rate=0.5, node_mutation_rate=0.5)
    forest, roots = breeding.trees.forest, breeding.trees.roots
    breeding.advance(1, start=True, bar=np.inf)
    while forest.state["used"] <= forest.state["kept"] + LITTER * 240:
        breeding.advance(1)
    before, used, waiting = [term_at(forest, root) for root in roots.tolist()], set(range(5)), roots.tolist()
    while waiting:
        used.add(row := waiting.pop())
        waiting += {*forest.nodes[row].item()[:2]} - used
    breeding.advance(1)
    assert [term_at(forest, int(root)) for root in (*breeding.trees.members["parent"], roots[CHAMPION])] == before
    assert forest.state["kept"] == len(used)


def one_generation(**rates):
    """Each child beside its mother, and all the parents."""
    breeding = Breeding(**NO_VARIATION | rates)
    parents = breeding.members()
    breeding.advance(1)
    return list(zip(breeding.members(), (parents[mate] for mate in breeding.trees.members["mate"]), strict=True))[
        1:
    ], parents


def grafts(child, mother):
    """The subtrees of the child whose replacement could make it its mother."""
    for start in range(min(len(child), len(mother))):
        new, old = child.searchSubtree(start), mother.searchSubtree(start)
        if names(child[:start] + child[new.stop :]) == names(mother[:start] + mother[old.stop :]):
            yield names(child[new])


def test_without_variation_children_are_copies():
    assert all(names(child) == names(mother) for child, mother in one_generation()[0])


def test_node_mutation_changes_one_node_and_keeps_the_shape():
    pairs, _ = one_generation(node_mutation_rate=1)
    assert all([node.arity for node in child] == [node.arity for node in mother] for child, mother in pairs)
    changes = [sum(a != b for a, b in zip(names(child), names(mother), strict=True)) for child, mother in pairs]
    assert max(changes) == 1
    assert np.mean(changes) > 0.8


@pytest.mark.parametrize(("operator", "invents"), [("crossover_rate", False), ("subtree_mutation_rate", True)])
def test_crossover_grafts_a_parents_subtree_and_mutation_a_new_one(operator, invents):
    pairs, parents = one_generation(**{operator: 1})
    known = {names(tree[tree.searchSubtree(start)]) for tree in parents for start in range(len(tree))}
    assert any(known.isdisjoint(grafts(*pair)) for pair in pairs) == invents
    assert np.mean([len(child) != len(mother) for child, mother in pairs]) > 0.4


def test_proportionate_selection_gives_each_parent_its_share():
    breeding = Breeding(selection="proportionate")
    gains = breeding.trees.members["gain"].copy()
    breeding.advance(1)
    assert abs(np.bincount(breeding.trees.members["mate"], minlength=240) - 240 * gains / gains.sum()).max() < 1


@pytest.mark.parametrize("size", [1, 2, 8])
def test_a_tournaments_winner_has_the_expected_rank(size):
    breeding = Breeding(tournament_size=size)
    breeding.trees.members["gain"] = np.arange(240)
    breeding.advance(1)
    assert breeding.trees.members["mate"].mean() / 240 == pytest.approx(size / (size + 1), abs=0.05)


def test_the_best_tree_is_never_lost():
    errors = Breeding().advance(30)
    assert (np.diff(errors) <= 1e-4).all()
    assert errors[-1] < errors[0]
