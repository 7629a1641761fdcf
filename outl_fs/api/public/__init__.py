"""What `outl_fs` exports. It calls what the commands call, and hands back plain values."""
