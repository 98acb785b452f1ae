import numpy as np
import pytest

from faceage_dist.models.pca import fit_pca


@pytest.mark.parametrize(("rank", "modes"), [(0, 20), (5, 20), (200, 20), (200, 100)])
def test_a_large_pca_finds_the_planted_modes_and_no_others(rank, modes):
    random = np.random.default_rng(rank)
    scores, directions = random.normal(size=(800, rank)), np.linalg.qr(random.normal(size=(900, rank)))[0].T
    deviations = 0.97 ** np.arange(rank)
    scores = np.linalg.qr(scores - scores.mean(axis=0))[0] * np.sqrt(800) * deviations
    rows = (scores @ directions).astype(np.float32)
    model = fit_pca(rows, modes)
    np.testing.assert_allclose(model.variances, deviations[:modes] ** 2, rtol=1e-3)
    np.testing.assert_allclose(abs(np.vecdot(model.components, directions[:modes])), 1, atol=1e-3)
    assert np.array_equal(model.components, fit_pca(rows, modes).components)
