import numpy as np
import pytest
import sympy
from evaluating import value

from gradproof.derive import derive

TABLE = {"x": [1, 2, 3, 4, 5], "y": [3, 4, 2, 4, 5], "v": [1, 2, 1, 3, 1]}
_RANDOM = np.random.default_rng(0)
X, Y, V = (_RANDOM.integers(1, 9, shape) for shape in ((9, 7), 9, 9))


def least_squares(design, target, weights, ridge, penalised):
    gram = design.T @ (weights[:, None] * design) + ridge * np.diag(penalised)
    return np.linalg.solve(gram, design.T @ (weights * target))


def test_the_line():
    solution = {name: value(expr, {}, TABLE) for name, expr in derive().closed_form.items()}
    assert solution == {"a1": sympy.Rational(12, 5), "a2": sympy.Rational(2, 5)}


@pytest.mark.parametrize(
    "options",
    [
        {"intercept": False},
        {"notation": "slope", "ridge": True, "sample_weight": True},
        {"model": "a*x + b*x^2", "ridge": True},
        {"model": "a + b*x + c*x^2", "loss": "sse", "sample_weight": True},
        {"model": "a + b/x + x"},
        {"cost": "sum((y_i - a - b*x_i)^2) + lambda*(a^2 + b^2)"},
    ],
)
def test_the_gradient_is_zero_at_the_closed_form(options):
    derivation = derive(**options)
    known = {"lambda": 3}
    known |= {name: value(expr, known, TABLE) for name, expr in derivation.closed_form.items()}
    assert all(value(slope, known, TABLE) == 0 for slope in derivation.gradient.values())


@pytest.mark.parametrize("weights", [3, 7])
def test_named_weights(weights):
    columns = {f"x{at + 1}": X[:, at].tolist() for at in range(weights)} | {"y": Y.tolist()}
    expected = np.linalg.lstsq(np.c_[X[:, :weights], np.ones(9)], Y)[0]
    solution = derive(weights=weights).closed_form
    for name, at in (("w2", 1), ("b", -1)):
        assert float(value(solution[name], {}, columns).doit()) == pytest.approx(expected[at])


@pytest.mark.parametrize(
    ("options", "weights", "ridge"),
    [
        ({"weights": "p"}, np.ones(4), 0),
        ({"weights": "p", "ridge": True, "sample_weight": True}, V[:4], 2),
        ({"cost": "sum((sum_j w_j X_ij + b - y_i)^2)"}, np.ones(4), 0),
    ],
)
def test_any_number_of_weights_takes_matrices(options, weights, ridge):
    numbers = {"n": 4, "p": 2, "lambda": ridge}
    tables = {"X": X[:4, :2], "y": Y[:4], "V": np.diag(V[:4])}
    found = []
    for expr in derive(**options).closed_form.values():
        expr = expr.subs(
            {s: numbers[s.name] for s in expr.atoms(sympy.Symbol) if s.name in numbers}
        )
        matrices = expr.atoms(sympy.MatrixSymbol)
        expr = expr.subs({m: sympy.ImmutableMatrix(tables[m.name]) for m in matrices}).doit()
        found += expr.as_explicit().doit() if expr.is_Matrix else [expr]
    expected = least_squares(np.c_[X[:4, :2], np.ones(4)], Y[:4], weights, ridge, [1, 1, 0])
    assert [float(entry) for entry in found] == pytest.approx(expected)


@pytest.mark.parametrize("model", ["a*exp(b*x)", "a*b*x", "a*x + b*x", "a*x + b*(x + 1) + c"])
def test_none_where_there_is_none(model):
    assert derive(model).closed_form is None


def test_ridge_settles_parameters_that_repeat_each_other():
    assert derive("a*x + b*x", ridge=True).closed_form is not None
