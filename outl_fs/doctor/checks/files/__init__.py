"""Checks of the files in any folder that is there."""

ORDER = ("sync", "databases", "contents", "losses", "times", "names", "history")
