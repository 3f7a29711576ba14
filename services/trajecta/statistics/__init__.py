"""Scores and statistical tests, shared by the analyses."""
