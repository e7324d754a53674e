"""What a cost of the user's own takes from a table: classes, matrices, means and pairs of rows."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn import datasets
from sklearn.linear_model import LogisticRegression

from gradproof.errors import InputError, NotCertifiedError
from gradproof.numeric import fit
from gradproof.reports.content.context import derivation_of

MEASURES, KINDS = datasets.load_iris(return_X_y=True)
NAMES = np.array(["setosa", "versicolor", "virginica"])
IRIS = pd.DataFrame(MEASURES, columns=["sl", "sw", "pl", "pw"])
SOFTMAX = "P = softmax(X W)"


@pytest.mark.parametrize("labels", [NAMES, np.array([0, 1, 2]), np.array([3, 5, 10])])
@pytest.mark.parametrize(
    ("loss", "facts"),
    [(r"-sum(Y * log(P))", ["each row of Y is one-hot"]), (r"-\sum_i \log P_{i,y_i}", [])],
)
def test_the_target_gives_the_classes(loss, facts, labels):
    table = IRIS[["sl", "pw"]].assign(kind=labels[KINDS])
    result = fit(table, "kind", cost=loss + r" + \|W\|_F^2", where=[SOFTMAX, *facts])
    peer = LogisticRegression(C=0.5, fit_intercept=False, solver="newton-cg", tol=1e-12)
    weights = peer.fit(MEASURES[:, ::3], KINDS).coef_
    expected = {f"W[{table.columns[j]}][{labels[k]}]": w for (k, j), w in np.ndenumerate(weights)}
    assert result.certified and not result.local
    assert result.params == pytest.approx(expected, rel=1e-7)


def test_softmax_without_a_penalty_needs_a_baseline():
    table = IRIS[["sw"]].assign(kind=NAMES[KINDS])
    question = {"cost": r"-y^T \log softmax(W x + b)", "where": "y is one-hot"}
    with pytest.raises(NotCertifiedError, match="cannot be told apart"):
        fit(table, **question)
    result = fit(table, **question, bounds={"W[setosa][sw]": (0, 0), "b[setosa]": (0, 0)})
    expected = sm.MNLogit(KINDS, sm.add_constant(MEASURES[:, 1])).fit(disp=0, tol=1e-12).params
    assert [result.params[f"b[{name}]"] for name in NAMES[1:]] == pytest.approx(expected[0])


@pytest.mark.parametrize("labels", [NAMES[KINDS[50:]], KINDS[50:] == 2])
def test_two_classes_are_0_and_1(labels):
    cost, where = "-sum(y*log(p) + (1 - y)*log(1 - p))", "p = sigmoid(X w + b)"
    built_in = fit(MEASURES[50:], labels, loss="logistic")
    result = fit(MEASURES[50:], labels, cost=cost, where=where)
    assert list(result.params.values()) == pytest.approx([*built_in.coef, built_in.intercept])


def test_text_takes_the_numbers_that_are_stated():
    table, cost = IRIS.assign(y=NAMES[KINDS]), "sum(log(1 + exp(-y*(X w + b))))"
    result = fit(table[50:], cost=cost, where="y_i in {-1, 1}")
    assert result.params["b"] == pytest.approx(fit(table[50:], "y", loss="logistic").intercept)
    assert "(versicolor, virginica) as (-1, 1)" in str(result)
    table.loc[149, "y"] = "Virginica"
    assert "as one level" in str(fit(table[50:], cost=cost, where="y_i in {-1, 1}"))
    with pytest.raises(InputError, match="takes y for a number"):
        fit(table, cost=cost)


def test_matrices_take_the_columns_that_are_listed():
    result = fit(IRIS, cost=r"\|X W - Y\|_F^2", where=["Y = (pl, pw)", "X = (1, sl)"])
    expected = np.linalg.lstsq(sm.add_constant(MEASURES[:, 0]), MEASURES[:, 2:])[0]
    names = [f"W[{row}][{column}]" for row in ("1", "sl") for column in ("pl", "pw")]
    assert [result.params[name] for name in names] == pytest.approx(expected.ravel())


def test_a_sum_from_zero_has_an_intercept():
    cost = r"\frac{1}{2m}\sum_{i=1}^m (\sum_{j=0}^n \theta_j x_j^{(i)} - y^{(i)})^2"
    result = fit(IRIS, "pw", cost=cost)
    assert list(result.params.values()) == pytest.approx(list(fit(IRIS, "pw").params.values()))


def test_a_normal_law_in_two_dimensions():
    cost = r"\frac n2 \log|S| + \frac12 \sum_i (x_i - \mu)^T S^{-1} (x_i - \mu)"
    result = fit(IRIS[["sl", "pl"]], cost=cost, where="S is positive definite")
    moments = np.cov(MEASURES[:, [0, 2]].T, ddof=0)
    expected = {"S[sl][sl]": moments[0, 0], "S[sl][pl]": moments[0, 1], "S[pl][pl]": moments[1, 1]}
    expected |= {"mu[sl]": IRIS.sl.mean(), "mu[pl]": IRIS.pl.mean()}
    assert result.certified and result.params == pytest.approx(expected)


@pytest.mark.parametrize(
    "cost", [r"\sum_i (y_i - a - b (x_i - \bar x))^2", "sum((y - a - b*(x - mean(x)))^2)"]
)
def test_a_mean_inside_the_sum(cost):
    result = fit({"x": IRIS.sl, "y": IRIS.pl}, cost=cost)
    peer = sm.OLS(IRIS.pl, sm.add_constant(IRIS.sl - IRIS.sl.mean())).fit(cov_type="HC0")
    assert result.params == pytest.approx(dict(zip("ab", peer.params, strict=True)))
    assert result.stderr == pytest.approx(dict(zip("ab", peer.bse, strict=True)))


def test_a_total_that_depends_on_the_parameters():
    """Given their sum, Poisson counts are multinomial, with the same slope."""
    table = {"x": IRIS.sl, "y": np.round(IRIS.pl)}
    cost = "-sum(y*log(exp(b*x)/sum(exp(b*x))))"
    result, peer = fit(table, cost=cost, cov_type="nonrobust"), fit(table, loss="poisson")
    assert result.certified and not result.local
    assert (result.params["b"], result.stderr["b"]) == pytest.approx(
        (peer.coef[0], peer.stderr["x"])
    )
    assert "depend on each other" in fit(table, cost=cost).no_statistics


def test_a_partial_likelihood_agrees_with_statsmodels():
    random = np.random.default_rng(0)
    x, dead = random.normal(size=40), random.random(40) < 0.8
    t = np.ceil(10 * random.exponential(np.exp(-x)))
    cost = r"-\sum_i d_i (b x_i - \log \sum_j 1\{t_j \ge t_i\} \exp(b x_j))"
    result = fit({"x": x, "t": t, "d": dead}, cost=cost, cov_type="nonrobust")
    peer = sm.PHReg(t, x[:, None], dead, ties="breslow").fit()
    assert result.certified and not result.local
    assert (result.params["b"], result.stderr["b"]) == pytest.approx((*peer.params, *peer.bse))
    with pytest.raises(InputError, match="pairs of rows"):
        fit({"x": np.tile(x, 200), "t": np.tile(t, 200), "d": np.tile(dead, 200)}, cost=cost)


def test_a_nearly_flat_valley_is_certified():
    wine = datasets.load_wine(as_frame=True).frame[["alcohol", "flavanoids", "proline", "target"]]
    cost = r"-\sum_i \log P_{i,y_i} + 0.0001 \|W\|_F^2"
    result = fit(wine, "target", cost=cost, where=SOFTMAX)
    assert result.certified
    assert sum(result.params[f"W[proline][{k}]"] for k in range(3)) == pytest.approx(0, abs=1e-15)


FEW = IRIS[::10].assign(y=KINDS[::10])[["sl", "pw", "y"]]
SQUARES, BY_LABEL = r"\|X w + b - y\|^2", r"\|W\|_F^2 - \sum_i \log P_{i,y_i}"


@pytest.mark.parametrize(
    ("cost", "where", "reason"),
    [
        (BY_LABEL + r" + \sum_i (y_i - a)^2", [SOFTMAX], "and as a number"),
        (BY_LABEL + r" (1 + 1\{y_i = 0\})", [SOFTMAX], "and as a number"),
        (r"\sum_i \sum_k 1\{y_i = k\} (k - a)^2", [], "and as a number"),
        (r"-\sum_i \sum_{k=1}^K 1\{y_i = k\} \log P_{ik}", [SOFTMAX, "K = 2"], "with 2 classes"),
        (r"\sum_i (x_i - \mu_{group_i})^2", [], "one parameter for all rows"),
        (r"\|X X^T a - y\|^2 + \|a\|^2", [], "y would be fitted"),
        (SQUARES + r" + \lambda \|w\|^2", ["lambda >= 0"], "cannot be fitted"),
        (SQUARES, ["|b| <= 0.1"], "above or below a number"),
        (SQUARES, ["b > w_1"], "above or below a number"),
        (SQUARES, ["w_1 = 0"], "would not be used"),
        (SQUARES, ["y is one-hot"], "runs over the table's rows"),
        (SQUARES, ["X = (sl, sl^2)"], "only columns"),
        (SQUARES, ["X = (sl, sl)"], "listed twice"),
        (SQUARES, ["X in R^(n x d)", "n = 5"], "over 5 rows"),
    ],
)
def test_another_question_is_not_answered(cost, where, reason):
    with pytest.raises(InputError, match=reason):
        fit(FEW, cost=cost, where=where)


def test_what_has_no_effect_is_noted():
    notes = fit(FEW, cost=SQUARES, where=["y > 0", "B = 2"]).notes
    assert {"It was not checked that y > 0.", "The cost does not use B."} == set(notes)


def test_a_limit_on_a_vector_holds_for_entry_zero():
    cost = r"\sum_i (\sum_{j=0}^d \theta_j x_{ij} - y_i)^2"
    assert set(fit(FEW, cost=cost, where="theta >= 5").params.values()) == {5}


def test_the_classes_may_be_stated():
    result = fit(FEW, cost=BY_LABEL, where=[SOFTMAX, "y_i in {1, ..., K}"])
    assert result.params == fit(FEW, cost=BY_LABEL, where=SOFTMAX).params


def test_one_feature_is_x_and_a_text_target_may_keep_its_name():
    table = IRIS[:100:10].assign(kind=NAMES[KINDS[:100:10]])
    slope = np.polyfit(table.sl, KINDS[:100:10], 1)[0]
    for name in ("kind", "y_true"):
        result = fit(table, "kind", cost=f"sum(({name} - a - b*x)^2)", features="sl")
        assert result.params["b"] == pytest.approx(slope)


@pytest.mark.parametrize(
    ("cost", "where", "derived_by"),
    [
        (r"\|X W - Y\|_F^2", ["Y = (pl, pw)", "X = (1, sl)"], ("W",)),
        (r"\sum_i (\sum_{j=0}^p \theta_j x_{ij} - y_i)^2", [], ("theta0", "theta")),
        ("sum(max(0.9*r, -0.1*r))", ["r = pw - a - b*sl"], ("a", "b")),
    ],
)
def test_its_report_derives_the_cost_as_it_was_fitted(cost, where, derived_by):
    derivation = derivation_of(fit(IRIS[::7], cost=cost, where=where))
    assert derivation.checked and derivation.params == derived_by
