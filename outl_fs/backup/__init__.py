"""Durable copies of files, taken before a command changes them."""
