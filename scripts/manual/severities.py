"""The severities that each finding id can have. The usual one comes first."""

_IDS = {
    "error": """
        check.failed file.merge-markers file.zeroed log.forked log.lost-ops log.missing
        log.unreadable maintenance.failed name.collision
    """,
    "error, warn": "doctor.incomplete file.emptied",
    "error, info": "log.bad-line workspace.offline",
    "error, warn, info": "device.on-sync-surface sync.conflict",
    "warn": """
        catalog.rebuilt device.backup-unreadable device.cloned file.unreadable log.bad-index
        log.snapshot-hides-ops log.snapshot-invalid log.snapshot-unreadable log.unknown-parent
        maintenance.denied maintenance.executable-gone maintenance.stopped name.unportable
        page.dialect page.missing page.orphan-sidecar page.repairs-held page.stale page.unlogged
        sync.nested sync.placeholder witness.damaged witness.expiring witness.orphaned
        witness.unwritable workspace.second-id
    """,
    "warn, error": "log.changed page.blocked page.repair-size page.sidecar workspace.config",
    "warn, info": """
        catalog.unavailable device.no-fingerprint device.record-damaged log.bad-edit
        log.bad-position log.foreign-op log.future-stamp log.glued log.incomplete-block
        log.torn-tail log.unknown-node move.unfinished page.broken-ref page.duplicate-slug
        page.duplicate-text workspace.locked
    """,
    "warn, error, info": "custom.*",
    "info": """
        check.unapproved device.backup-old device.binding-kept device.binding-stale
        device.scratch-stale log.actor-busy log.crlf log.no-snapshot log.none log.snapshot-scratch
        log.trash page.edited page.orphans sync.temp workspace.backup-old
    """,
}

SEVERITIES = {each: listed.split(", ") for listed, ids in _IDS.items() for each in ids.split()}
