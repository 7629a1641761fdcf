"""The append-only logs: what an op is, and reading and extending the files."""
