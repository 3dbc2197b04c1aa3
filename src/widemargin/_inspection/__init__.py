"""Checks and explanations of a fitted model."""
