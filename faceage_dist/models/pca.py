"""Principal component analysis."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class PCA:
    mean: np.ndarray
    components: np.ndarray
    """(modes, d), orthonormal, the largest variance first."""
    variances: np.ndarray
    total_variance: float

    def project(self, rows: np.ndarray) -> np.ndarray:
        return (rows - self.mean) @ self.components.T

    def instance(self, coefficients: np.ndarray) -> np.ndarray:
        return self.mean + coefficients @ self.components

    def reconstruct(self, rows: np.ndarray) -> np.ndarray:
        return self.instance(self.project(rows))


def fit_pca(rows: np.ndarray, modes: int, weights: np.ndarray | None = None) -> PCA:
    """At most `modes` modes of `rows` (n, d): fewer where the rows vary in fewer directions."""
    count, width = rows.shape
    dtype = np.result_type(rows, np.float32)
    shares = (np.full(count, 1 / count) if weights is None else weights / weights.sum()).astype(dtype)
    mean = shares @ rows
    scaled = rows - mean
    scaled *= np.sqrt(shares)[:, None]
    products = scaled @ scaled.T if count < width else scaled.T @ scaled
    variances, vectors = _leading_eigenpairs(products, modes)
    rounding = np.finfo(dtype).eps
    kept = np.flatnonzero(variances > max(variances[-1] * rounding * 100, (mean @ mean) * (rounding * 10) ** 2))
    kept = kept[::-1][:modes]
    variances, components = variances[kept], vectors[:, kept].T
    if count < width:
        components = (components / np.sqrt(variances)[:, None]) @ scaled
    # An eigenvector's sign is arbitrary; fixing it keeps formulas over the modes comparable between runs.
    signs = np.sign(components[np.arange(len(kept)), np.abs(components).argmax(axis=1)])
    return PCA(mean, components * signs[:, None], variances, float(np.trace(products)))


def _leading_eigenpairs(products: np.ndarray, modes: int) -> tuple[np.ndarray, np.ndarray]:
    """At least the leading `modes`, the smallest first."""
    size, shift = len(products), products.diagonal().mean()
    if size < 800 or not shift:  # quicker than importing SciPy, which solves in single precision
        return np.linalg.eigh(products)
    from scipy.linalg import eigh
    from scipy.sparse.linalg import eigsh

    if modes > size / 12:
        return eigh(products, driver="evd")
    # Lanczos iteration finds the leading modes alone. The shift lets it converge on those of no variance too.
    variances, vectors = eigsh(products + shift * np.eye(size, dtype=products.dtype), modes, rng=0)
    return variances - shift, vectors
