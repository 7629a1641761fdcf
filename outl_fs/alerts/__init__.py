"""Deciding which problems are news to a person, and telling them."""
