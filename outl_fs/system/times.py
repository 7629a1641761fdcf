"""Lengths of time, and the one spelling of a moment in our records and JSON."""

import time

DAY = 86400


def utc_text(moment: float | None = None) -> str:
    """A moment, by default now, as in 2026-04-22T09:30:00Z."""
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(moment))
