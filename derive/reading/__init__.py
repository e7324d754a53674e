"""Read formulas in plain text, LaTeX, Unicode, NumPy or SymPy style. Nothing is run as code."""

from gradproof.derive.reading.claims import read_claim
from gradproof.derive.reading.errors import FormulaError, ShapeError
from gradproof.derive.reading.models import read_model
from gradproof.derive.reading.problem import read_cost
from gradproof.derive.reading.records import Formula, Part, Reading
from gradproof.derive.reading.texts import canonical_name

__all__ = [
    "Formula",
    "FormulaError",
    "Part",
    "Reading",
    "ShapeError",
    "canonical_name",
    "read_claim",
    "read_cost",
    "read_model",
]
