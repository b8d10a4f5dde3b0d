"""Summaries of rows: moments, ranks, distances between distributions, and learned rules."""
