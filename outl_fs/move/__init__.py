"""Moving a workspace with its actor. docs/guides/moving.md has the steps."""
