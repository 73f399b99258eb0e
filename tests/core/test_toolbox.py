"""Penalties and gradient descent, beside scikit-learn and the direct solution."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from sklearn import linear_model, metrics, preprocessing

import plm
from tests.core.support import column, refusal, rich

SCALERS = {
    "standard": preprocessing.StandardScaler,
    "minmax": preprocessing.MinMaxScaler,
    "none": preprocessing.FunctionTransformer,
}
PENALTIES = {"ridge": 0.0, "lasso": 1.0, "elasticnet": 0.5}


def problem(n, p, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, p)) + rng.normal(size=(n, 1))
    signal = x[:, :3] @ [1.0, -1.0, 0.5]
    x = x * rng.uniform(0.5, 5, p) + 3
    table = {f"x{i}": x[:, i] for i in range(p)}
    responses = {
        "gaussian": signal + rng.normal(size=n),
        "binomial": (signal + rng.logistic(size=n) > 0).astype(int),
        "poisson": rng.poisson(np.exp(signal / 3)),
    }
    return x, table | responses, list(table)


@pytest.mark.parametrize("shape", [(200, 8), (40, 90)], ids=["tall", "wide"])
@pytest.mark.parametrize("scale", SCALERS)
@pytest.mark.parametrize("penalty", PENALTIES)
def test_penalised_least_squares(penalty, scale, shape):
    (x, table, names), alpha = problem(*shape), 0.03
    model = plm.fit(table, y="gaussian", x=names, penalty=penalty, alpha=alpha, scale=scale)
    scaled = SCALERS[scale]().fit_transform(x)
    peer = linear_model.ElasticNet(alpha, l1_ratio=PENALTIES[penalty], tol=1e-13, max_iter=10**6)
    peer = linear_model.Ridge(alpha * len(x)) if penalty == "ridge" else peer
    peer.fit(scaled, table["gaussian"])
    assert_allclose(column(model)[1:], peer.coef_ * scaled.std(axis=0) / x.std(axis=0), atol=1e-7)
    assert_allclose(model.predict(table).predictions, peer.predict(scaled), atol=1e-6)
    assert all(each.p_value is None for each in model.coefficients)


@pytest.mark.parametrize("penalty", PENALTIES)
def test_penalised_logistic(penalty):
    x, table, names = problem(300, 6)
    model = plm.fit(table, y="binomial", x=names, family="binomial", penalty=penalty, alpha=0.02)
    peer = linear_model.LogisticRegression(
        C=1 / (0.02 * 300), l1_ratio=PENALTIES[penalty], solver="saga", tol=1e-12, max_iter=10**5
    ).fit(preprocessing.scale(x), table["binomial"])
    assert_allclose(column(model)[1:] * x.std(axis=0), peer.coef_[0], atol=1e-6)


@pytest.mark.parametrize("penalty", PENALTIES)
def test_penalised_poisson_meets_the_conditions_for_a_minimum(penalty):
    x, table, names = problem(300, 6)
    model = plm.fit(table, y="poisson", x=names, family="poisson", penalty=penalty, alpha=0.05)
    beta, scaled, ratio = column(model), preprocessing.scale(x), PENALTIES[penalty]
    peer = sm.GLM(table["poisson"], sm.add_constant(scaled), sm.families.Poisson())
    slopes = beta[1:] * x.std(axis=0)
    score = peer.score(np.append(beta[0] + beta[1:] @ x.mean(axis=0), slopes)) / 300
    pull = score[1:] - 0.05 * (1 - ratio) * slopes
    assert abs(score[0]) < 1e-8
    assert_allclose(pull[slopes != 0], 0.05 * ratio * np.sign(slopes[slopes != 0]), atol=1e-8)
    assert (np.abs(pull[slopes == 0]) <= 0.05 * ratio).all()


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
def test_cross_validation_picks_alpha_from_the_path_that_it_returns(family):
    _, table, names = problem(400, 30)
    model = plm.fit(table, y=family, x=names, family=family, penalty="lasso")
    path = model.document.path
    best = int(np.argmin(path.cv_error))
    assert 0 < best < len(path.alphas) - 1
    assert path.alpha == path.alphas[best]
    along = np.array(list(path.coefficients.values()))
    assert_allclose(along[:, 0], 0, atol=1e-6)
    assert_allclose(along[:, best], column(model)[1:], atol=2e-3)
    assert column(model)[1:3].all()
    assert np.count_nonzero(column(model)) < 20


def test_a_penalty_leaves_the_intercept_and_the_smooth_alone():
    table = rich()
    model = plm.fit(table, "y ~ a + u + kind + s(z, k=5, m0=1)", penalty="lasso", alpha=1e3)
    assert_allclose(column(model), [table["y"].mean(), 0, 0, 0, 0], atol=1e-12)
    alone = plm.fit(table, "y ~ s(z, k=5, m0=1)")
    assert_allclose(model.smooths[0].grid.g, alone.smooths[0].grid.g, atol=1e-9)


@pytest.mark.parametrize("scale", SCALERS)
@pytest.mark.parametrize("formula", ["y ~ x + a + kind", "y ~ x + s(z)"])
def test_gradient_descent_reaches_the_direct_solution(formula, scale):
    table = rich()
    model, direct = plm.fit(table, formula, solver="gd", scale=scale), plm.fit(table, formula)
    costs = model.document.descent.cost_history
    assert_allclose(column(model), column(direct), atol=1e-7)
    assert_allclose(
        [costs[0], costs[-1]], [np.mean(table["y"] ** 2) / 2, direct.metrics.rss / 1200]
    )
    assert (np.diff(costs) <= 1e-15).all()


@pytest.mark.parametrize(
    ("options", "code", "advice"),
    [
        ({"learning_rate": 50}, "diverged", "Use less than"),
        ({"max_iter": 2}, "not_converged", "Raise `max_iter`"),
    ],
)
def test_a_descent_that_fails_says_what_to_change(options, code, advice):
    error = refusal(plm.fit, rich(), "y ~ x + z + u", solver="gd", **options)
    assert error.code == code
    assert advice in error.message


@pytest.mark.parametrize("n", [600, 30_000])
def test_a_classifier_s_diagnostics(n):
    table = rich(n)
    model, report = plm.fit_and_diagnose(table, "event ~ x + s(z)", family="binomial")
    found, event = model.predict(table), table["event"]
    labels, shares = found.predictions.astype(int), found.probabilities["1"]
    assert report.classification.confusion == metrics.confusion_matrix(event, labels).tolist()
    assert report.classification.auc == pytest.approx(metrics.roc_auc_score(event, shares), 1e-5)
    assert report.metrics.log_loss == pytest.approx(metrics.log_loss(event, shares))


def test_the_order_of_text_labels_is_never_guessed():
    table = rich()
    table["grade"] = np.array(["low", "mid", "high"])[table["grade"]]
    assert "`levels`" in refusal(plm.fit, table, "grade ~ x", family="ordinal").message
    model = plm.fit(table, "grade ~ x", family="ordinal", levels=["low", "mid", "high"])
    assert [each.name for each in model.coefficients] == ["x", "low|mid", "mid|high"]
    assert model.predict({"x": [-9, 9]}).predictions.tolist() == ["low", "high"]


def test_a_lone_far_z_does_not_mislead_the_choice_of_alpha():
    _, table, names = problem(400, 6)
    z = np.append(np.random.default_rng(1).random(399), 1.5)
    model = plm.fit(table | {"z": z}, y="gaussian", x=names, z="z", k=9, m0=0.3, penalty="lasso")
    assert model.document.path.cv_error[-1] == pytest.approx(1, abs=0.2)
