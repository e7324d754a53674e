import math
from fractions import Fraction

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from gradproof.numeric.digits import (
    bound_as_printed,
    fraction_text,
    interval_ends,
    proven_digits,
    rounded,
    rounded_up,
)

VALUES = st.floats(-1e300, 1e300)
BOUNDS = st.floats(0, 1e300)


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (8499.599649933216, "8499.60"),
        (-0.0214489635917023, "-0.021449"),
        (2.4, "2.4"),
        (0.1 + 0.2, "0.3"),
        (-0.0, "0"),
        (1234567.8, "1234568"),
        (-1.23456789e-9, "-1.23457e-09"),
    ],
)
def test_values_are_rounded_for_reading(value, text):
    assert rounded(value) == text


def test_a_narrow_interval_keeps_its_ends_apart():
    assert interval_ends(1000.00121, 1000.00139) == ("1000.00121", "1000.00139")


@given(BOUNDS)
@example(0.1)
@example(5e-324)
def test_a_printed_bound_is_no_smaller_and_little_larger(bound):
    assert Fraction(bound) <= Fraction(rounded_up(bound)) <= Fraction(bound) * Fraction(11, 10)


@given(VALUES, BOUNDS)
@example(0.1, 0.0)
def test_a_printed_bound_covers_the_printing_of_its_value(value, bound):
    slip = abs(Fraction(repr(value)) - Fraction(value))
    assert Fraction(bound_as_printed(value, bound)) >= Fraction(bound) + slip


@given(VALUES.filter(bool), st.floats(-18, 1))
@example(1.0, -3.0)
def test_proven_digits_hold_at_both_ends_of_the_bound(value, exponent):
    bound = abs(value) * 10**exponent
    digits = proven_digits(value, bound, abs(value))
    assert digits >= min(-exponent, 15) - 2 or abs(value) < 1e-300
    for exact in (Fraction(value) - Fraction(bound), Fraction(value) + Fraction(bound)):
        assert digits == 0 or Fraction(bound) * 10**digits <= abs(exact)


def test_the_floor_lends_digits_only_to_a_negligible_parameter():
    assert proven_digits(1e-17, 2e-17, 1e-3) == 13
    assert proven_digits(0.0, 1e-6, 1e-3) == 0
    assert proven_digits(1.0, math.inf, 1.0) == 0


def test_a_fraction_of_any_length_is_printed():
    assert fraction_text(Fraction(-(10**5000), 3)) == "-1" + "0" * 5000 + "/3"
