"""L-BFGS, the SVM and the correction of a warm start, against other solvers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, sparse, special
from sklearn.linear_model import ElasticNet
from sklearn.svm import LinearSVC

from skseq._linear import _svm, fit_svm
from skseq._linear._correction import fit_correction
from skseq._linear._lbfgs import LBFGS, Stopping
from skseq._utils import Workers


@pytest.mark.parametrize("c1", [0.0, 8.0])
def test_the_optimiser_solves_an_elastic_net(c1):
    rng = np.random.default_rng(0)
    A, b = rng.normal(size=(60, 30)), rng.normal(size=60)

    def function(x, gradient):
        residual = A @ x - b
        gradient[:] = A.T @ residual + x
        return (residual @ residual + x @ x) / 2

    l1 = np.full(30 if c1 else 0, c1, np.float32)
    stopping = Stopping(None, 1e-7, 10, 0, 6, 20)
    search = LBFGS(function, np.zeros(30, np.float32), l1, stopping, Workers(1))
    values = list(search)
    assert search.converged
    assert values == sorted(values, reverse=True)
    if c1:
        net = ElasticNet(
            (c1 + 1) / 60, l1_ratio=c1 / (c1 + 1), fit_intercept=False, tol=1e-12
        )
        expected = net.fit(A, b).coef_
        assert ((search.x == 0) == (expected == 0)).all()
    else:
        expected = np.linalg.solve(A.T @ A + np.eye(30), A.T @ b)
    assert_allclose(search.x, expected, atol=1e-3)


def test_the_svm_is_liblinears(monkeypatch):
    monkeypatch.setattr(_svm, "_TOLERANCE", 1e-5)
    monkeypatch.setattr(_svm, "_MAX_EPOCHS", 1000)
    rng = np.random.default_rng(0)
    features = sparse.csr_array(
        rng.random((80, 30), np.float32) * (rng.random((80, 30)) < 0.2)
    )
    labels, costs = rng.integers(3, size=80), rng.integers(3, size=80) / 2
    expected = (
        LinearSVC(fit_intercept=False, tol=1e-8).fit(features, labels, costs).coef_.T
    )
    assert_allclose(
        fit_svm(features, labels, costs, np.zeros((30, 3)), 0), expected, atol=1e-3
    )


def test_a_correction_is_the_optimum_of_its_dense_objective():
    rng = np.random.default_rng(0)
    features = sparse.random_array((6, 9), density=0.4, rng=rng, format="csr")
    means, penalties, weights = (
        rng.random(9) / 5,
        rng.random(9) + 0.1,
        rng.random(6) + 1,
    )
    scores, labels = rng.normal(size=(6, 3)), rng.integers(3, size=6)

    def cost(flat):
        change = flat.reshape(9, 3)
        logs = special.log_softmax(
            scores + (features.toarray() - means) @ change, axis=1
        )
        return (
            penalties @ np.square(change).sum(axis=1) / 2
            - weights @ logs[range(6), labels]
        )

    found = fit_correction(features, means, scores, labels, weights, penalties)
    assert_allclose(found.ravel(), optimize.minimize(cost, np.zeros(27)).x, atol=2e-3)
