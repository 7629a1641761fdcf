"""Checks that yield findings, the repairs that they offer, and undoing those."""
