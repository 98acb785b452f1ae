"""Piecewise affine, RBF and NURBF warps."""
