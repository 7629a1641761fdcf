"""This device's workspaces: refs, names, settings and moves. Identity stays in the device store."""
