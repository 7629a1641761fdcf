"""Bringing back ops that sync lost."""
