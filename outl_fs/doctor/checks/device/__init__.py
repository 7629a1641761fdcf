"""Checks of this device. Each takes a DeviceContext."""

ORDER = ("identity", "moves", "store_location", "backups", "retention", "catalog", "schedule")
