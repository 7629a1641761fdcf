"""What sync tools leave in a folder, and what it means."""
