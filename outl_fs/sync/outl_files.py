"""The locks, caches and scratch files that outl's programs keep in a workspace. None is a note."""

import re

_BESIDE_PAGES = r"(?:pages|journals)/\.[^/]+\.(?:md\.lock|(?:md|outl)\.tmp)"
_IN_OPS = (
    r"ops/(?:\.(?:lock-\w+|append\.lock|idx-lock-[^/]+|compact-[\w-]+\.tmp)"
    r"|(?:\.ops-|[0-9A-Z]{26}/\.)[^/]*\.idx(?:\.tmp\.\w+)?)"
)
_IN_META = r"\.outl/(?:\.lock|tui\.log)"
_beside_pages = re.compile(rf"(?:\A|/){_BESIDE_PAGES}\Z").search
_anywhere = re.compile(rf"(?:\A|/)(?:{_BESIDE_PAGES}|{_IN_OPS}|{_IN_META})\Z").search


def is_working_file(path: str) -> bool:
    """`path` is written with `/`, and may start above the workspace."""
    return "/." in f"/{path}" and _anywhere(path) is not None


def is_page_lock_or_scratch(path: str) -> bool:
    return _beside_pages(path) is not None
