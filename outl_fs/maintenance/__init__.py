"""Unattended care: the scheduled job, its run, and the watcher."""
