"""The checks, one module an area. A check yields findings; it never prints or repairs."""
