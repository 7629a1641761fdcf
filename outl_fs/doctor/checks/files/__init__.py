"""Checks of the files in any folder that is there."""

ORDER = ("sync", "contents", "losses", "names", "history")
