"""Lengths of time, and the one spelling of a moment in our records and JSON."""

import time

DAY = 86400
DAY_MS = DAY * 1000


def utc_text(moment: float | None = None) -> str:
    """A moment, by default now, as in 2026-04-22T09:30:00Z."""
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(moment))


def local_text(moment: float) -> str:
    """A moment for a person to read, and to type back, as in 2026-04-22 11:30:00."""
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(moment))
