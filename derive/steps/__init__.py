"""Differentiate one rule at a time, as on a blackboard."""
