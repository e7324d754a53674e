"""Numerical checks of other people's gradient functions and descent loops."""

from gradproof.verify.code.gradients import assert_gradient, check_gradient
from gradproof.verify.code.updates import check_update

__all__ = ["assert_gradient", "check_gradient", "check_update"]
