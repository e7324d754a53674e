"""Turn a derivation, a fit or a verdict into a document."""
