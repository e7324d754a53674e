"""Ball arithmetic over whole columns: values together with proven bounds on their errors."""

from gradproof.numeric.balls.ball import Ball
from gradproof.numeric.balls.enclosure import enclose

__all__ = ["Ball", "enclose"]
