"""Changing a user's files: plan, back up, look again, act, and undo."""
