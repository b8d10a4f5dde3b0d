"""The search for large dense jobs, compiled by numba."""
