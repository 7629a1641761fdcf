"""A workspace's own checks. They run last, once its index is closed."""
