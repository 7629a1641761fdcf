"""A workspace: finding it, opening it, reading and writing it."""
