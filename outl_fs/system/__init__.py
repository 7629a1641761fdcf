"""What the operating system can tell or do, and the conventions every layer shares."""
