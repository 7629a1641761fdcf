"""What each command does, with no parsing or printing. Not yet part of the public API."""
