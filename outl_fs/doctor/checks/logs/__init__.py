"""Checks that run on a folder with outl's logs."""

ORDER = (
    "newer",
    "damage",
    "tree",
    "ties",
    "snapshots",
    "app_files",
    "workspace_id",
    "pages",
    "kept_edits",
    "dialect",
    "witness",
)
