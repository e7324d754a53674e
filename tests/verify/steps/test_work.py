"""A document's work is limited, and what the limit leaves out is never passed or refuted."""

import gc

from gradproof.verify import verify_steps
from gradproof.verify.steps import documents, work

COST = "E = sum((a*x_i - y_i)^2)"
RIGHT = "dE/da = 2*sum((a*x_i - y_i)*x_i)"
WRONG = "dE/da = 3*sum((a*x_i - y_i)*x_i)"


def test_the_lines_past_the_limit_are_marked(monkeypatch):
    monkeypatch.setattr(work, "MOST_WORK", 5)
    result = verify_steps([COST, RIGHT, WRONG])
    assert [line.outcome for line in result.lines] == ["defined", "proved", "undecided"]
    assert "the document has reached its limit" in result.lines[-1].verdict.explanation


def test_a_hard_line_is_not_refuted_before_every_reading_is_tried(monkeypatch):
    monkeypatch.setattr(work, "MOST_WORK_IN_A_LINE", 5)
    result = verify_steps([COST, WRONG, RIGHT])
    assert [line.outcome for line in result.lines] == ["defined", "undecided", "proved"]
    assert "this line has reached its limit" in result.lines[1].verdict.explanation


def test_maths_past_the_limit_is_not_even_read(monkeypatch):
    monkeypatch.setattr(documents, "MOST_MATHS", len(COST + RIGHT))
    result = verify_steps([COST, RIGHT, "dE/da = ((("])
    assert (result.status, result.lines[-1].outcome) == ("undecided", "undecided")


def test_a_line_with_hundreds_of_sums_is_set_aside_at_once():
    result = verify_steps([COST, RIGHT, "dE/da = " + " + ".join([r"\sum_i x_i"] * 900)])
    assert [line.outcome for line in result.lines] == ["defined", "proved", "undecided"]


def test_the_collector_is_left_as_it_was():
    before = gc.get_threshold()
    assert verify_steps([COST, RIGHT]).ok
    assert gc.get_threshold() == before
