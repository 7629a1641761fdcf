"""The scheduled job: installing it, and what one run does."""
