"""A workspace's own checks: reading their code, and running what was approved."""
