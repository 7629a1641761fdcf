"""Moving a workspace with its actor. docs/moving.md has the steps."""
