"""Minima on the kinks of abs and max, against exact arithmetic and other solvers."""

from fractions import Fraction
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize
from sklearn import datasets
from sklearn.svm import SVC

from gradproof.errors import NotCertifiedError
from gradproof.formulas.cost import Cost, CostReading, total
from gradproof.formulas.symbols import scalar
from gradproof.numeric import certify, fit, load_fit
from gradproof.numeric.nonlinear.absolute_values import KinkedRow, signed
from gradproof.numeric.nonlinear.kink_certificate import KinkProof

DEVIATIONS = "sum(abs(y - a - b*x))"


def by_linear_programme(X, y, share=0.5):
    rows, width = X.shape
    weights = np.r_[np.zeros(width), np.full(rows, share), np.full(rows, 1 - share)]
    limits = [(None, None)] * width + [(0, None)] * (2 * rows)
    equations = np.hstack([X, np.eye(rows), -np.eye(rows)])
    return optimize.linprog(weights, A_eq=equations, b_eq=y, bounds=limits).x[:width]


def best_lines(x, y):
    """Each corner of the set of minimisers is a line through two rows."""
    rows = [(Fraction(u), Fraction(v)) for u, v in zip(x, y, strict=True)]
    slopes = ((u, v, (z - v) / (w - u)) for (u, v), (w, z) in combinations(rows, 2) if u != w)
    lines = {(v - b * u, b) for u, v, b in slopes}
    costs = {(a, b): sum(abs(v - a - b * u) for u, v in rows) for a, b in lines}
    return [line for line in lines if costs[line] == min(costs.values())]


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.sampled_from([0.1, 1.0, 1e6]), st.sampled_from([0, 2000]))
def test_the_bounds_hold_every_exact_minimiser_among_ties(seed, unit, origin):
    random = np.random.default_rng(seed)
    x = random.permutation(9) % 7
    data = {"x": origin + 1.0 * x, "y": unit * (x + random.integers(-2, 3, 9))}
    lines = best_lines(**data)
    if np.ptp(np.array(lines, dtype=float)[:, 1]) > 1e-6 * unit:
        with pytest.raises(NotCertifiedError, match="unique"):
            fit(data, cost=DEVIATIONS)
        return
    try:
        result = fit(data, cost=DEVIATIONS)
    except NotCertifiedError:
        # Rounding the decimals can tilt a flat minimum by too little to prove.
        assert len(best_lines(x.tolist(), np.round(data["y"] / unit))) > 1
        return
    for line in lines:
        for name, value in zip("ab", line, strict=True):
            assert abs(Fraction(result.params[name]) - value) <= result.error_bound[name]


@pytest.mark.parametrize(
    ("cost", "share", "local"),
    [
        ("sum(abs(r))", 0.5, False),
        ("mean(max(0.9*r, -0.1*r))", 0.9, False),
        (r"\sum_i r_i (0.3 - 1\{r_i < 0\})", 0.3, False),
        ("n*log(2*s) + sum(abs(r))/s", 0.5, True),
    ],
)
def test_quantile_regression_agrees_with_a_linear_programme(cost, share, local):
    data = sm.datasets.engel.load_pandas().data
    result = fit(data, "foodexp", cost=cost, where="r = y - X w - b")
    expected = by_linear_programme(np.c_[data.income, np.ones(len(data))], data.foodexp, share)
    assert result.certified and result.local is local
    assert [result.params["w[income]"], result.params["b"]] == pytest.approx(expected, rel=1e-9)
    assert result.stderr is None and "kink" in result.no_statistics


def test_a_penalty_of_absolute_values_is_the_lasso():
    data = datasets.load_diabetes(as_frame=True, scaled=False).frame
    ours = fit(data, "target", cost=r"\|X w + b - y\|^2 + 20000\|w\|_1")
    built_in = fit(data, "target", lasso=20000)
    assert list(ours.params.values()) == pytest.approx([*built_in.coef, built_in.intercept])
    assert ours.params["w[age]"] == 0


def test_the_hinge_loss_agrees_with_a_support_vector_machine():
    X, y = (each[50:] for each in datasets.load_iris(return_X_y=True))
    cost = r"\frac12 \|w\|^2 + sum(max(0, 1 - y*(X w + b)))"
    ours, peer = fit(X, 2.0 * y - 3, cost=cost), SVC(kernel="linear", tol=1e-10).fit(X, y)
    assert ours.certified and not ours.local
    assert list(ours.params.values()) == pytest.approx([*peer.coef_[0], *peer.intercept_], 1e-3)


def scattered(rows):
    random = np.random.default_rng(4)
    x = random.normal(size=rows)
    return pd.DataFrame({"x": x, "y": 1 + 2 * x + random.standard_cauchy(rows)})


def test_kinks_that_are_not_the_minimum_are_not_proved(monkeypatch):
    data, proofs = scattered(15), []
    enclosure = KinkProof.enclosure

    def recorded(self, point, signs, held):
        proofs.append((self, point, signs, held))
        return enclosure(self, point, signs, held)

    monkeypatch.setattr(KinkProof, "enclosure", recorded)
    fit(data, cost=DEVIATIONS)
    proof, point, signs, held = proofs[-1]
    assert enclosure(proof, point, signs, held) is not None
    # The same two rows, under a pull that they cannot balance.
    values = KinkProof._values

    def pulled(self, point, signs):
        gradient, tests = values(self, point, signs)
        gradient[0, 0] += 3
        return gradient, tests

    monkeypatch.setattr(KinkProof, "_values", pulled)
    assert enclosure(proof, point, signs, held) is None


def test_a_jump_is_not_taken_for_a_kink():
    with pytest.raises(NotCertifiedError):
        fit(scattered(15), cost=r"\sum_i (|r_i| + 1\{r_i > 0\})", where="r = y - a - b*x")


def test_dask_certify_other_methods_and_saving(tmp_path):
    dd = pytest.importorskip("dask.dataframe")
    data = scattered(4201)
    best = fit(data, cost=DEVIATIONS)
    assert fit(dd.from_pandas(data, npartitions=2), cost=DEVIATIONS).params == best.params
    best.save(tmp_path / "fit.json")
    assert load_fit(tmp_path / "fit.json").no_statistics == best.no_statistics
    data = data[:41]
    best = fit(data, cost=DEVIATIONS)
    off = certify({"a": best.params["a"] + 0.01, "b": best.params["b"]}, data, cost=DEVIATIONS)
    assert not off.certified and off.error_bound["a"] == pytest.approx(0.01)
    rough = fit(data, cost=DEVIATIONS, method="sgd", learning_rate=1e-3, steps=50, start=[0, 0])
    assert rough.error_bound["b"] == pytest.approx(abs(rough.params["b"] - best.params["b"]))


def test_a_minimum_on_kinks_and_on_a_bound():
    data = scattered(11)
    result = fit(data, cost=DEVIATIONS, where="b <= 1")
    exact = sorted(Fraction(y) - Fraction(x) for x, y in zip(data.x, data.y, strict=True))[5]
    assert result.certified and not result.local and result.params["b"] == 1
    assert abs(Fraction(result.params["a"]) - exact) <= result.error_bound["a"]
    with pytest.raises(NotCertifiedError, match="no minimum with b < 1"):
        fit(data, cost=DEVIATIONS, where="b < 1")
    with pytest.raises(NotCertifiedError, match="steps across"):
        fit(data, cost=DEVIATIONS, method="plain")


@pytest.mark.parametrize(
    ("cost", "rows", "where"),
    [
        ("(y - b*x)^2 + 99*abs(b)", 300, ()),
        ("sum((y - b*x)^2) + 1e6*abs(b)", 9, "b >= 0"),
        (r"\sum_i \sum_j (y_i - y_j - b (x_i - x_j))^2 + 10^6 |b|", 9, ()),
    ],
)
def test_a_penalty_is_one_kink_wherever_it_stands(cost, rows, where):
    result = fit(scattered(rows), cost=cost, where=where)
    assert result.certified and result.params == {"b": 0}


def test_a_weighted_quantile_is_that_of_repeated_rows():
    data = scattered(7).assign(k=[1, 2, 1, 3, 1, 1, 2])
    cost, where = r"\sum_i k_i r_i (0.3 - 1\{r_i < 0\})", "r = y - a - b*x"
    repeated = data.loc[data.index.repeat(data.k)]
    expected = by_linear_programme(np.c_[np.ones(11), repeated.x], repeated.y, 0.3)
    assert list(fit(data, cost=cost, where=where).params.values()) == pytest.approx(expected)


def test_no_test_depends_on_the_sign_of_another():
    """The proof takes the derivative of Σ σ·t by σ for the test t."""
    x, y, a, s = map(scalar, "xyas")
    inner, outer = sympy.Abs(y - a * x), sympy.Abs(total(0) - s)
    cost = Cost(CostReading("", (), "", ()), outer, (inner,), ("a", "s"), ("x",), "y")
    _, tests = signed(cost, outer.args, [KinkedRow((1.0, 2.0), inner.args)], [1])
    signs = list(map(scalar, tests.params[2:]))
    assert len(signs) == 2 and not sympy.hessian(tests.outer, signs).expand().free_symbols
