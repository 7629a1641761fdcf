"""Checks that yield findings, and running them."""
