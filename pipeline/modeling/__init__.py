"""Fit, calibrate and score models."""
