"""Rules that hold in every real training row: finding them, enforcing them, and counting violations."""
