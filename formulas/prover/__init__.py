"""The one normal form: a polynomial in moments. docs/prover.md gives the argument."""

from gradproof.formulas.prover.moments import in_moments
from gradproof.formulas.prover.polynomials import counted_work
from gradproof.formulas.prover.proofs import proved_equal, proved_true

__all__ = ["counted_work", "in_moments", "proved_equal", "proved_true"]
