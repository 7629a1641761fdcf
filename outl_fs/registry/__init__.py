"""Team names: a service that maps URLs to workspace ids. It needs the `registry` extra."""

from importlib.util import find_spec

from outl_fs.errors import OutlError

_LIBRARIES = (
    "cryptography",
    "httptools",
    "httpx",
    "psycopg",
    "psycopg_pool",
    "starlette",
    "uvicorn",
)


def require_extra() -> None:
    if missing := [name for name in _LIBRARIES if find_spec(name) is None]:
        raise OutlError(
            "MISSING_EXTRA",
            f"team names need outl-fs[registry], and this installation lacks {', '.join(missing)}",
            "In a clone of outl-fs, run `pip install '.[registry]'` "
            "or `pipx install --force '.[registry]'`.",
        )
