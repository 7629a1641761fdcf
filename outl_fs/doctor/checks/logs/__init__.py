"""Checks that run on a folder with outl's logs."""
