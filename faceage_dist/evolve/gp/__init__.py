"""Genetic programming: the parts behind `evolve.formulas`."""
