"""Reading, writing, column roles and validation."""
