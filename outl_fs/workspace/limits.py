"""Limits on what is written. They are far above what notes need, and keep every reader safe."""

MAX_DEPTH = 256
MAX_TEXT_BYTES = 4 << 20
MAX_PAGE_FILE_BYTES = 256 << 20
MAX_PAGE_LINES = 1_000_000
# A file name has 255 bytes, and the sidecar's ending takes five.
MAX_SLUG_BYTES = 250
