"""Measurements of what balancing changed, and the verdict on them."""
