"""Deleting overlap, choosing seeds, drawing and restoring, on arrays alone."""
