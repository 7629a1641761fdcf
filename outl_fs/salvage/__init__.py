"""Bringing back the files that a folder lost. Lost ops are `workspace/salvage`'s."""
