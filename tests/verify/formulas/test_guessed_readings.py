"""No verdict rests on a guess at what a name or a range means."""

import pytest

from gradproof.errors import InputError
from gradproof.verify import verify, verify_steps

PREDICTED = r"\sum_i (y_i - \hat{y}_i)^2 + \lambda w^2"
WEIGHTED, BY_WEIGHT = r"\sum_{j=1}^n c_j w_j^2", r"\partial J/\partial w_j = 2 a_j w_j"
BY_ROWS = r"\partial J/\partial w_j = 2\sum_i (x_{i*} w - y_i) "


@pytest.mark.parametrize(
    ("claim", "cost", "where", "reason"),
    [
        (r"dJ/dw = 2\lambda w", PREDICTED, [], "has no definition"),
        (r"\frac{\partial^2 J}{\partial w^2} = 2\lambda", PREDICTED, [], "has no definition"),
        (r"2\lambda w = 0", PREDICTED, [], "has no definition"),
        (BY_WEIGHT, WEIGHTED, ["c_j = a_j, j = 1..k"], "same range"),
        (BY_WEIGHT, WEIGHTED, [r"c_l = a_l \quad \text{for } l = 1, \dots, 3"], "same range"),
        ("w_{OLS} = (X^TX + 3I)^{-1}X^Ty", r"\|Xw-y\|^2 + 3\|w\|^2", [], "has a penalty"),
        ("w_{OLS} = (X^TX)^{-1}X^Ty", r"\|Xw-y\|^2 + \lambda\|w\|^2", [], "has a penalty"),
        ("g(w) = w^2", "(w - 1)^2", [], "g is not defined"),
        ("dJ/dw = x", "w|x|", [r"x \sim Beta(a, b)"], "State the range"),
        ("dJ/dw = x", "w|x|", [r"x \sim \mathcal{U}(0, 1)"], "State the range"),
    ],
)
def test_a_guess_is_refused(claim, cost, where, reason):
    with pytest.raises(InputError, match=reason):
        verify(claim, cost=cost, where=where)


@pytest.mark.parametrize(
    ("claim", "cost", "where", "status"),
    [
        (r"dJ/dw = 2\lambda w", PREDICTED, [r"\hat{y} is constant"], "proved"),
        (BY_WEIGHT, WEIGHTED, ["c_j = a_j, j = 1..n"], "proved"),
        ("w = a", "(w - a)^2 + c", [r"0 \le w \le c"], "undecided"),
        ("w = a", "(w - a)^2", [r"0 \le w \le 1"], "undecided"),
        (BY_ROWS + "x_{ij}", r"\sum_i (x_{i*} w - y_i)^2", [], "proved"),
        (BY_ROWS + "x_{ji}", r"\sum_i (x_{i*} w - y_i)^2", [], "refuted"),
        ("dJ/dw = x", "w|x|", ["0 < x < 1"], "proved"),
    ],
)
def test_what_is_stated_is_used(claim, cost, where, status):
    assert verify(claim, cost=cost, where=where).status == status


def test_the_limit_of_a_sum_does_not_make_the_cost_a_definition():
    with pytest.raises(InputError, match="must be one number"):
        verify(r"\sum_{i=1}^n x_{ij} = 0", cost=r"\sum_{i=1}^n (w^T x_i - y_i) x_{ij}")


@pytest.mark.parametrize(
    ("cost", "line", "reason"),
    [
        (PREDICTED, r"dJ/dw = 2\lambda w", "has no definition"),
        (r"\|Xw-y\|^2 + 3\|w\|^2", "w_{OLS} = (X^TX + 3I)^{-1}X^Ty", "has a penalty"),
        ("(w - 1)^2", r"w := w - \alpha v", "is not the rate"),
    ],
)
def test_a_line_of_working_meets_the_same_guards(cost, line, reason):
    last = verify_steps([f"J = {cost}", line]).lines[-1]
    assert last.outcome == "undecided"
    assert reason in last.verdict.explanation
