"""Costs of the user's own, against SciPy, statsmodels and minimisers found at 50 digits."""

import json
import pickle

import mpmath
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats
from sklearn.linear_model import LogisticRegression

from gradproof.cli.main import run
from gradproof.errors import InputError, NotCertifiedError
from gradproof.numeric import certify, compare, fit, load_fit
from gradproof.numeric.nonlinear.cost_derived import DerivedFormula
from gradproof.tables import passes
from gradproof.tables.files import delimited

NORMAL = "n*log(sigma) + sum((x - mu)^2)/(2*sigma^2)"
GAMMA = "n*lgamma(k) + n*k*log(theta) - (k - 1)*sum(log(x)) + sum(x)/theta"
WEIBULL = "-sum(log(k/s) + (k - 1)*log(x/s) - (x/s)^k)"
LOG_LOSS = "-sum(y*log(p) + (1 - y)*log(1 - p))"
PHI = "Phi(z) = (1 + erf(z/sqrt(2)))/2"


def waits(rows=80, scale=300.0, seed=0):
    return {"x": np.random.default_rng(seed).gamma(2.5, scale, rows)}


def line(rows=60):
    random = np.random.default_rng(1)
    x = random.normal(size=rows)
    return {"x": x, "y": 3 + 2 * x + random.normal(size=rows)}


def assert_near(result, expected, rel):
    assert result.certified
    assert result.params == pytest.approx(expected, rel=rel)


@pytest.mark.parametrize("scale", [1e-6, 1.0, 1e7])
@pytest.mark.parametrize(
    ("cost", "reference", "local"),
    [
        (NORMAL, lambda x: {"mu": x.mean(), "sigma": x.std()}, True),
        (r"-n\log\lambda + \lambda\sum_{i=1}^n x_i", lambda x: {"lambda": 1 / x.mean()}, False),
        (r"-\log\prod_{i=1}^n r e^{-r x_i}", lambda x: {"r": 1 / x.mean()}, False),
        (
            GAMMA,
            lambda x: dict(zip(["k", "theta"], stats.gamma.fit(x, floc=0)[::2], strict=True)),
            True,
        ),
    ],
)
def test_likelihoods_agree_with_scipy_in_any_unit(cost, reference, local, scale):
    data = waits(scale=scale)
    result = fit(data, cost=cost)
    assert_near(result, reference(data["x"]), 1e-9)
    assert result.local is local


def test_weibull_agrees_with_scipy():
    data = waits()
    shape, _, scale = stats.weibull_min.fit(data["x"], floc=0)
    assert_near(fit(data, cost=WEIBULL), {"k": shape, "s": scale}, 1e-5)


@pytest.mark.parametrize(
    ("link", "peer"), [("p = sigmoid(X w + b)", sm.Logit), ("p = Phi(X w + b)", sm.Probit)]
)
@pytest.mark.parametrize("cov_type", ["nonrobust", "HC0"])
def test_a_log_loss_agrees_with_statsmodels(link, peer, cov_type):
    data = sm.datasets.spector.load_pandas()
    design = sm.add_constant(data.exog, prepend=False)
    theirs = peer(data.endog, design).fit(disp=0, tol=1e-13, cov_type=cov_type)
    ours = fit(data.data, "GRADE", cost=LOG_LOSS, where=[link, PHI], cov_type=cov_type)
    names = ["w[GPA]", "w[TUCE]", "w[PSI]", "b"]
    assert_near(ours, dict(zip(names, theirs.params, strict=True)), 1e-9)
    assert [ours.stderr[name] for name in names] == pytest.approx(list(theirs.bse), rel=1e-7)
    assert ours.cost == pytest.approx(-theirs.llf)
    assert not ours.local


@pytest.mark.parametrize(
    "cost", ["mean((a + b*x - y)^2)", "(a + b*x - y)^2", "n/2*log(sum((y - a - b*x)^2))"]
)
def test_default_errors_do_not_depend_on_how_the_cost_is_scaled(cost):
    data = line()
    theirs = sm.OLS(data["y"], sm.add_constant(data["x"])).fit(cov_type="HC0")
    ours = fit(data, cost=cost)
    assert [ours.stderr["a"], ours.stderr["b"]] == pytest.approx(list(theirs.bse), rel=1e-9)
    assert "assume many independent rows" in str(ours)


def test_errors_are_withheld_where_they_mean_nothing():
    ridge = fit(line(), cost="||X w + b - y||^2 + 3*||w||^2")
    assert ridge.params["w[x]"] == pytest.approx(fit(line(), ridge=3).params["x"])
    assert ridge.stderr is None
    assert "penalty" in ridge.no_statistics
    with pytest.raises(InputError, match="may be no likelihood"):
        compare(ridge, ridge)
    with pytest.raises(InputError, match="is a mean"):
        fit(line(), cost="mean((a + b*x - y)^2)", cov_type="nonrobust")


@settings(max_examples=12, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.integers(5, 25), st.integers(-4, 6))
def test_the_bounds_hold_the_minimiser_found_at_50_digits(seed, rows, power):
    data = waits(rows, 10.0**power, seed)
    result = fit(data, cost=WEIBULL)
    with mpmath.workdps(50):
        x = list(map(mpmath.mpf, data["x"]))
        mean_log = sum(map(mpmath.log, x)) / rows

        def profile(k):
            return sum(v**k * mpmath.log(v) for v in x) / sum(v**k for v in x) - 1 / k - mean_log

        k = mpmath.findroot(profile, (0.1, 50), solver="anderson", maxsteps=200)
        exact = {"k": k, "s": (sum(v**k for v in x) / rows) ** (1 / k)}
        for name, value in exact.items():
            assert abs(result.params[name] - value) <= result.error_bound[name] <= 1e-8 * value


@pytest.mark.parametrize(
    ("cost", "local"),
    [
        ("mean(log(cosh(a + b*x - y)))", False),
        ("sum(exp(a + b*x) - y^2*(a + b*x))", False),
        ("sum(max(a + b*x - y, 0)^2) + a^2 + b^2", False),
        ("sum(log(1 + (a + b*x - y)^2))", True),
        ("sum((a*exp(b*x) - y)^2)", True),
        # Some x are negative, so some rows bend the other way.
        ("sum((a - y)^4 + x*(a - y)^2)", True),
        # The domain is in two pieces, and the other has a minimum too.
        ("sum((a - y)^2) - log(a^2)", True),
        ("sum((a - y)^2 + (b - y)^2) - log(a*b)", True),
        ("sum((a - y)^2) + 1/a", True),
        ("sum((a - y)^2) - log(sum(sigmoid(a*x)))", True),
    ],
)
def test_the_proof_is_global_only_where_convexity_is_shown(cost, local):
    result = fit(line(), cost=cost)
    assert result.certified
    assert result.local is local
    assert ("global minimum" in result.verdict) is not local


def test_a_wrong_derived_gradient_is_not_certified(monkeypatch):
    expanded = DerivedFormula.expanded

    def wrong(self, point, data, rows):
        found = expanded(self, point, data, rows)
        return found._replace(gradient=found.gradient + 0.1)

    monkeypatch.setattr(DerivedFormula, "expanded", wrong)
    with pytest.raises(NotCertifiedError):
        fit(waits(scale=1.0), cost=WEIBULL)


@pytest.mark.parametrize(
    ("cost", "options", "message"),
    [
        ("sum((hieght - mu)^2)", {}, "Did you mean height"),
        ("sum((z_i - mu)^2)", {}, "no column 'z'"),
        ("sum((x - mu)^2)", {"target": "height"}, "does not use the target"),
        ("-sum(log(Phi(a*x)))", {}, "Define it with where"),
        ("sum((x - height)^2)", {}, "no parameters"),
        ("sum((x - a)^2) + height", {}, "outside its sum"),
        (r"\sum_i \sum_j \log \sum_k (x_i x_j x_k - a)^2", {}, "three rows at a time"),
        (r"\|X W - Y\|_F^2", {"target": "height"}, "that it is one-hot, or list"),
        ("sum((x - a)^2)", {"where": "Z = (x, height)"}, "not a matrix of data"),
        (r"\sum_i (w^T x_i - y_i)^2", {"where": "x_0 = 1", "target": "height"}, "list the columns"),
        ("sum((x - a)^2)", {"ridge": 1}, "Write the penalty into the cost"),
        ("sum((x - a)^2)", {"features": "x"}, "has no X"),
        ("sum((x - a)^2)", {"where": "a != 0"}, "above or below a number"),
        ("sum_{i=1}^{2} (x_i - a)^2", {}, "sums over 2 rows"),
        ("||X w - y||^2", {"where": "w in R^3"}, "has 3 features"),
        ("sum((x - a)^2)/T + n*log(T)", {}, "each be the number of rows"),
        ("sum(log(1 + exp(-x_i*a)))", {"where": "x_i in {-1, 1}"}, "holds 2"),
        (r"\max_a sum((x - a)^2)", {}, "minimises its cost"),
        (r"\min_{a < 1} sum((x - a)^2)", {}, "State it with where"),
        (r"\sum_i (\phi(x_i) - a)^2", {}, "the table does not give"),
        ("sum((x - a)^2)", {"where": "a ~ N(0, 1)"}, "a would be fitted"),
        ("sum(a^2*log(-x))", {}, "undefined.*on the row where"),
    ],
)
def test_nothing_is_guessed(cost, options, message):
    with pytest.raises(InputError, match=message):
        fit({"x": [1.0, 2.0, 4.0], "height": [3.0, 1.0, 2.0]}, cost=cost, **options)


@pytest.mark.parametrize(
    ("cost", "where", "message"),
    [
        (f"-({NORMAL})", (), "negate it"),
        ("sum(a*y)", (), "no lower bound"),
        ("sum(abs(a - y))", (), "median of an even number"),
        ("sum((a*b*x - y)^2)", (), "told apart"),
        ("sum((y + a)^2)", "a > 0", "no minimum with a > 0"),
    ],
)
def test_a_cost_without_a_provable_minimum_says_why(cost, where, message):
    with pytest.raises(NotCertifiedError, match=message):
        fit(line(20), cost=cost, where=where)


@pytest.mark.parametrize("limit", [{"bounds": {"b": (None, 1)}}, {"where": "b <= 1"}])
def test_a_minimum_on_a_bound_is_marked(limit):
    data = line()
    result = fit(data, cost="sum(log(cosh(a + b*x - y)))", **limit)
    a = optimize.brentq(lambda a: np.tanh(a + data["x"] - data["y"]).sum(), 0, 9, xtol=1e-14)
    assert_near(result, {"a": a, "b": 1.0}, 1e-12)
    assert result.at_bound == ("b",)


def test_a_start_chooses_its_minimum_and_steps_are_judged():
    data = waits()
    assert fit(data, cost="n*log(s^2) + sum(x^2)/s^2").params["s"] > 0
    assert fit(data, cost="n*log(s^2) + sum(x^2)/s^2", start={"s": -9}).params["s"] < 0
    early, best = fit(data, cost=WEIBULL, start=[1, 100], steps=1), fit(data, cost=WEIBULL)
    assert not early.certified
    assert early.error_bound["k"] == pytest.approx(abs(early.params["k"] - best.params["k"]))


@pytest.mark.parametrize("method", ["plain", "momentum", "sgd", "adam"])
def test_other_methods(method):
    cost = "mean(log(cosh(a + b*x - y)))"
    steps = 300 if method in ("sgd", "adam") else None
    result = fit(line(), cost=cost, method=method, start=[1, 1], steps=steps)
    assert result.certified is (steps is None)
    assert result.params == pytest.approx(fit(line(), cost=cost).params, abs=0.7 if steps else 1e-7)


def test_certify_judges_scipy():
    data = waits()
    shape, _, scale = stats.weibull_min.fit(data["x"], floc=0)
    assert certify({"k": shape, "s": scale}, data, cost=WEIBULL, digits=4).certified
    off = certify({"k": 1.01 * shape, "s": scale}, data, cost=WEIBULL)
    assert not off.certified
    assert off.minimiser["k"] == pytest.approx(shape, rel=1e-4)
    assert "Read as" in str(off)


def test_many_rows_in_memory_and_in_dask():
    dd = pytest.importorskip("dask.dataframe")
    frame = pd.DataFrame(waits(30_000)) + 1.7e9
    expected = {"mu": frame["x"].mean(), "sigma": frame["x"].std(ddof=0)}
    assert_near(fit(frame, cost=NORMAL), expected, 1e-9)
    assert_near(fit(dd.from_pandas(frame, npartitions=3), cost=NORMAL), expected, 1e-9)


def test_a_streamed_file(tmp_path, monkeypatch):
    data, path = waits(5000), tmp_path / "waits.csv"
    pd.DataFrame(data).to_csv(path, index=False)
    monkeypatch.setattr(passes, "WHOLE_BYTES", 1000)
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 4000)
    monkeypatch.setattr(delimited, "SMALL_CHARACTERS", 0)
    monkeypatch.setattr(delimited, "PIECE_CHARACTERS", 1000)
    result = fit(path, cost=GAMMA)
    assert result.run.problem.rows.whole is None
    assert_near(result, fit(data, cost=GAMMA).params, 1e-12)


def test_a_mixture_with_a_stated_probability():
    random = np.random.default_rng(0)
    x = np.r_[random.normal(55, 3, 40), random.normal(90, 3, 60)]
    bell = "f(z, c) = exp(-(z - c)^2/(2*s^2))/s"
    result = fit({"x": x}, cost="-sum(log(q*f(x, a) + (1 - q)*f(x, b)))", where=[bell, "0 < q < 1"])
    means = sorted(result.params[name] for name in "ab")
    assert means == pytest.approx([x[:40].mean(), x[40:].mean()])


def test_arrays_stand_for_x_and_y():
    data = line()
    plain = list(fit(data).params.values())
    assert list(fit(data["x"], data["y"], cost="sum((a + b*x - y)^2)").coef) == pytest.approx(plain)


def test_a_column_may_be_called_n():
    data = {"k": [3, 5, 1], "n": [10, 12, 8]}
    assert_near(fit(data, cost="-sum(k*log(p) + (n - k)*log(1 - p))"), {"p": 0.3}, 1e-12)
    assert_near(fit(data, cost="mean((k/n - p)^2)"), {"p": (3 / 10 + 5 / 12 + 1 / 8) / 3}, 1e-12)


def test_the_command_saves_a_fit_that_loads_and_does_not_predict(tmp_path, capsys):
    table, saved = tmp_path / "waits.csv", tmp_path / "fit.json"
    pd.DataFrame(waits(scale=1e-3)).to_csv(table, index=False)
    cost = ["--cost", "-sum(log(f))", "--where", "f = r*exp(-r*x)"]
    assert run(["fit", str(table), *cost, "--json", "--save", str(saved)]) == 0
    printed, loaded = json.loads(capsys.readouterr().out), load_fit(saved)
    assert printed["cost"] < 0
    for again in (loaded, pickle.loads(pickle.dumps(loaded))):
        assert again.certified
        assert (again.params, again.stderr) == (printed["params"], printed["stderr"])
        assert "Read as" in str(again)
        with pytest.raises(InputError, match="no predictions"):
            again.predict(table)
    assert run(["certify", str(table), *cost, "--params", f"r={loaded.params['r']!r}"]) == 0


def test_a_centre_beside_another_column_is_a_parameter():
    """The rows of `north` once spread to a, which was then missed as a column."""
    corners = {"x": [0.0, 4, 4, 0], "north": [1.0, 1, 7, 7]}
    assert_near(fit(corners, cost="sum(sqrt((x - a)^2 + (north - b)^2))"), {"a": 2, "b": 4}, 1e-8)
    assert_near(fit(corners, cost="sum((x - mu)^2 + (north - mu)^2)"), {"mu": 3}, 1e-8)


SOFTMAX = ["P = softmax(X W)", "W in R^(d x 3)"]


def three_classes():
    random = np.random.default_rng(2)
    X = random.normal(size=(90, 2))
    return X, np.argmax(X @ [[1, -1, 0], [0, 2, -1]] + random.gumbel(size=(90, 3)), axis=1)


@pytest.mark.parametrize(
    ("loss", "first_label", "refusal"),
    [
        (r"-\sum_i \sum_k 1\{y_i = k - 1\} \log P_{ik}", 0, "numbers its classes"),
        (r"-\sum_i \log P_{i,y_i}", 1, "holds 0, but is stated to be 1 or 2 or 3"),
    ],
)
def test_a_matrix_of_weights_has_a_column_for_each_class(loss, first_label, refusal):
    X, y = three_classes()
    table, cost = {"u": X[:, 0], "v": X[:, 1]}, loss + r" + \|W\|_F^2"
    result = fit(table | {"y": y + first_label}, cost=cost, where=SOFTMAX)
    peer = LogisticRegression(C=0.5, fit_intercept=False, solver="newton-cg", tol=1e-12).fit(X, y)
    expected = {f"W[{'uv'[j]}][{k + 1}]": w for (k, j), w in np.ndenumerate(peer.coef_)}
    assert result.certified and not result.local
    assert result.params == pytest.approx(expected, rel=1e-7)
    with pytest.raises(InputError, match=refusal):
        fit(table | {"y": y + 1 - first_label}, cost=cost, where=SOFTMAX)


def test_a_label_outside_the_classes_is_their_baseline():
    X, y = three_classes()
    cost = r"\sum_i (\log(1 + \sum_{k=1}^2 \exp(w_k^T x_i)) - \sum_{k=1}^2 1\{y_i = k\} w_k^T x_i)"
    result = fit({"u": X[:, 0], "v": X[:, 1], "y": y}, cost=cost)
    expected = sm.MNLogit(y, X).fit(disp=0, tol=1e-12).params.T.ravel()
    assert result.certified and list(result.params.values()) == pytest.approx(expected, rel=1e-7)


def test_a_hidden_layer_needs_its_size():
    X, _ = three_classes()
    noise = 0.01 * np.random.default_rng(3).normal(size=90)
    table = {"u": X[:, 0], "v": X[:, 1], "y": np.tanh(X @ [[1, 2], [2, -1]]) @ [2, 1] + noise}
    cost = "||tanh(X W) c - y||^2"
    result = fit(table, cost=cost, where="W in R^(d x 2)")
    assert result.certified and result.local
    assert sorted(abs(result.params[f"c[{k}]"]) for k in (1, 2)) == pytest.approx([1, 2], abs=0.02)
    with pytest.raises(InputError, match="State any other size"):
        fit(table, cost=cost, where="W is a matrix")


@pytest.mark.parametrize("stray", [0, 1.5, 4])
def test_one_label_that_indexes_no_class_is_refused(stray):
    X, y = (np.concatenate([each] * 500) for each in three_classes())
    y = y + 1.0
    y[31_415] = stray
    with pytest.raises(InputError, match=f"holds {stray}, but"):
        fit({"u": X[:, 0], "v": X[:, 1], "y": y}, cost=r"-\sum_i \log P_{i,y_i}", where=SOFTMAX)
