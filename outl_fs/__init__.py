"""Keeps notes safe in folders that something else syncs."""

__version__ = "0.1.0"
