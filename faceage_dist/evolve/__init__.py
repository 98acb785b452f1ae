"""Genetic programming and the genetic algorithm over arrays. Knows nothing of faces."""
