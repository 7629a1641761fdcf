"""What one scheduled run does."""
