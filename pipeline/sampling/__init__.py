"""Delete overlapping rows and draw synthetic ones. Everything here works on arrays."""
