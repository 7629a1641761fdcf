"""`outl watch`: checking folders as they change."""
