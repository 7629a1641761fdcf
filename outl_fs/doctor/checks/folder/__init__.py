"""Checks that run on every folder, even one that is not there."""

ORDER = ("presence", "deleted")
