"""Carry the printer's LaTeX into each format, broken to fit the page."""
