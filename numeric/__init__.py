"""Fit models by gradient descent, and prove how close the answer is."""
