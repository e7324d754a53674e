"""Read formulas in plain text, LaTeX, Unicode, NumPy or SymPy style. Nothing is run as code."""

from gradproof.derive.reading.errors import FormulaError, ShapeError
from gradproof.derive.reading.models import read_model
from gradproof.derive.reading.texts import canonical_name

__all__ = ["FormulaError", "ShapeError", "canonical_name", "read_model"]
