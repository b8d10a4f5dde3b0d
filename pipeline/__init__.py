"""Turn an imbalanced table into a validated, checked and versioned training set."""
