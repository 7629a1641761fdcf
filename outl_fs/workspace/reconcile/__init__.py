"""Importing page files that were changed in an editor."""
