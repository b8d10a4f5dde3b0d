"""Restoring: give each column of the synthetic rows the distribution that it has in their class."""
