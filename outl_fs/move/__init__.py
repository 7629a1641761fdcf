"""Moving a workspace with its actor. docs/reference/catalog.md has the steps."""
