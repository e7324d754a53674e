"""Whole files as they are saved: included files, and the shorthand of lecture notes."""

import pytest

from gradproof.verify import verify, verify_steps

COST = r"We fit a line by minimising $$J(w) = \sum_{i=1}^n (w^T x_i - y_i)^2$$" + "\n"
MAIN = r"""\documentclass{article}
\usepackage{shorthand}
\input{macros}
\begin{document}
We fit a line with the cost $\cost = \sum_i (w x_i - y_i)^2$.
% \input{draft}
\input{Parts/slope}
And so we have $\pd{J}{w} = 2 \sum_i (w x_i - y_i) x_i$.
\end{document}
"""


def test_included_files_are_read_in_place(tmp_path):
    (tmp_path / "Parts").mkdir()
    files = {
        "main.tex": MAIN,
        "shorthand.sty": r"\newcommand{\cost}{J}",
        "macros.tex": r"\newcommand{\pd}[2]{\frac{\partial #1}{\partial #2}}",
        "draft.tex": "$J = 0$",
        "Parts/slope.tex": "Its slope is\n" + r"\[ \pd{J}{w} = \sum_i (w x_i - y_i) x_i \]",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    result = verify_steps(tmp_path / "main.tex")
    assert [(line.file, line.number, line.outcome) for line in result.lines] == [
        (None, 5, "defined"),
        ("Parts/slope.tex", 2, "refuted"),
        (None, 8, "proved"),
    ]
    assert result.summary().startswith("Line 2 of Parts/slope.tex is wrong")


@pytest.mark.parametrize("name", ["absent", "../outside", "main"])
def test_a_file_that_is_not_included_rules_out_a_proof(tmp_path, name):
    (tmp_path / "outside.tex").write_text("Nothing is wrong here.")
    (tmp_path / "own").mkdir()
    path = tmp_path / "own" / "main.tex"
    path.write_text(COST + r"Then $\nabla_w J = 2 X^T (X w - y)$." + f"\n\\input{{{name}}}\n")
    result = verify_steps(path)
    assert [line.outcome for line in result.lines] == ["defined", "proved", "unreadable"]
    assert f"{name} was not included" in result.lines[-1].verdict.explanation


@pytest.mark.parametrize(
    "text",
    [
        COST + r"$$\nabla_wJ = ? X^T (X w - y)$$",
        COST + r"$$\because \frac{\partial J}{w} = ? X^T (X w - y)$$",
        COST + r"$$\left(\frac{\partial}{\partial w}\right) J = ? X^T (X w - y)$$",
        COST + r"$$\nabla_w J = ? \tilde{X}^T (\tilde{X} w - \tilde{Y})$$",
        r"We have $J = \|X w - y\|^2 \to \min_w$, and then $\nabla_w J = ? X^T (X w - y)$.",
        r"We have $J = (X w - y)^2$ for all rows, and then $\nabla_w J = ? X^T (X w - y)$.",
        r"We have $h(x) = w_0 + w_1 x_1 + w_2 x_2 + \dots$ and $J = \sum_i (h(x_i) - y_i)^2$."
        + "\n"
        + r"$$\partial J / \partial w_j = ? \sum_i (h(x_i) - y_i) x_{ij}$$",
        r"We have $J = (\sum_{k=1}^p w_k)^2$, and so"
        + "\n"
        + r"$$\partial J / \partial w_j = 2 w_j + ? \sum_{k \neq j} w_k$$",
    ],
)
def test_shorthand_is_read(text):
    outcomes = [verify_steps(text.replace("?", factor)).lines[-1].outcome for factor in "23"]
    assert outcomes == ["proved", "refuted"]


def test_a_maximum_is_not_the_closed_form_of_a_minimum():
    assert verify("a = -1", cost="E = a^3 - 3a").status == "refuted"
    text = "We GOAL the objective $J = -\\sum_i (a - y_i)^2$.\nThe best is $a = \\bar{y}$."
    found = [verify_steps(text.replace("GOAL", goal)).ok for goal in ("maximise", "minimise")]
    assert found == [True, False]


def test_the_correct_formula_does_not_sum_over_its_free_index():
    verdict = verify(
        r"w_j := w_j - \alpha \sum_i (w^T x_i - y_i)^2", cost=r"\sum_i (w^T x_i - y_i)^2"
    )
    assert "Σₖ" in verdict.explanation and "Σⱼ" not in verdict.explanation


def test_a_display_may_have_lost_its_backslashes():
    text = COST + "\n[\n\\nabla_w J\n= 2 X^T (X w - y)\n]\n"
    assert verify_steps(text).ok


def test_a_slip_in_a_later_side_proves_nothing():
    text = (
        r"We have $f(w) = \|y - X w\|^2 = y^T y + w^T X^T X w + 2 y^T X w$, and so"
        "\n"
        r"$$\frac{\partial f}{\partial w} = 2 X^T X w + 2 X^T y$$"
    )
    assert [line.outcome for line in verify_steps(text).lines] == ["refuted", "carried"]


def test_pi_may_be_a_probability():
    text = (
        r"We have $J = \sum_i [\log(1 + e^{w^T x_i}) - y_i w^T x_i]$, and so"
        "\n"
        r"$$\nabla_w J = \sum_i (\pi(x_i) - y_i) x_i$$"
    )
    assert verify_steps(text).lines[-1].outcome == "undecided"


def test_labels_may_be_stated_to_be_one_hot():
    text = (
        r"We have $p = \text{softmax}(z)$, one-hot labels $y$, and $L = -\sum_k y_k \log p_k$."
        "\n"
        r"$$\frac{\partial L}{\partial z_k} = p_k - y_k$$"
    )
    assert verify_steps(text).ok


def test_a_comparison_whose_shapes_do_not_fit_is_passed_over():
    text = COST + r"Then $\nabla_w J = 2 X^T (X w - y)$, and we know that $X w + w \geq 0$."
    assert verify_steps(text).counts["proved"] == 1
