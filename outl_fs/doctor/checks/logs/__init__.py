"""Checks that run on a folder with outl's logs."""

ORDER = (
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
