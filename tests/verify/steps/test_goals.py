"""A solution in the notes must be the optimum that their min or max asks for."""

import pytest

from gradproof.verify import verify_steps

SLOPE, LINE = r"\sum_i (b x_i - y_i)^2", r"\sum_i (a + b x_i - y_i)^2"
THROUGH_ZERO = r"b = \frac{\sum_i x_i y_i}{\sum_i x_i^2}"


@pytest.mark.parametrize(
    ("cost", "solution", "status"),
    [
        (rf"\min_b {SLOPE}", THROUGH_ZERO, "proved"),
        (rf"\min_{{b \geq 0}} {SLOPE}", THROUGH_ZERO, "undecided"),
        (rf"\max_b {SLOPE}", THROUGH_ZERO, "refuted"),
        (rf"\min_b {LINE}", "b = cov(x, y)/var(x)", "undecided"),
        (rf"\min_b {LINE}", "2b = 2 cov(x, y)/var(x)", "undecided"),
        (rf"\min_{{a, b}} {LINE}", "2b = 2 cov(x, y)/var(x)", "proved"),
    ],
)
def test_the_goal_counts(cost, solution, status):
    notes = f"We fit.\n\n$${cost}$$\n\nSetting the derivative to zero,\n\n$${solution}$$\n"
    assert verify_steps(notes).status == status


@pytest.mark.parametrize(
    "more", ["```{admonition} $dJ/db = 7$\nWords.\n```", "The second derivative is\n\n$$7 b$$"]
)
def test_a_title_and_a_bare_result_are_not_passed_over(more):
    assert not verify_steps(f"We fit.\n\n$$J = b^2$$\n\n$$dJ/db = 2b$$\n\n{more}\n")
