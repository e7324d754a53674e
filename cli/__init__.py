"""The gradproof command."""
