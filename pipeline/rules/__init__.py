"""Rules that hold in every real training row: finding them, keeping them, and counting their breaches."""
