"""The folders that this device knows: one identity for each, and all that is kept about it."""
