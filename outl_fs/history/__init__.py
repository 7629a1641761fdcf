"""Versions of a folder's files, and the rules that tell a loss from an edit."""
