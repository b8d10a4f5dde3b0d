"""Check a table, and work out its classes and the role of each column."""
