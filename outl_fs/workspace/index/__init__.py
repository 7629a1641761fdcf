"""The replayed outline in SQLite. It is a cache: losing it costs only time."""
