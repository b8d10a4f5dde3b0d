"""Split tables, turn their rows into scaled numbers and category codes, and turn those back."""
