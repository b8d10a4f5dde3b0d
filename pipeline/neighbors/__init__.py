"""The exact nearest-neighbour search. docs/search.md has its design and error bound."""
