"""Mark a table of answers."""

from gradproof.verify.batch.marking import Answer, Marks, verify_batch

__all__ = ["Answer", "Marks", "verify_batch"]
