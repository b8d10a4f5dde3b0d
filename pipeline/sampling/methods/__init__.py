"""Oversampling methods."""
