"""Turn a derivation, a fit or a verdict into a document."""

from gradproof.reports.writing import write_report

__all__ = ["write_report"]
