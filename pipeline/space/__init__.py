"""Rows as scaled numbers and category codes, and distances between them."""
