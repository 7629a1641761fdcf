"""This device's own copy of the ops it has seen, so that their loss can be noticed and undone."""
