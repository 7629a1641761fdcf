"""What a browser sees. Every value is escaped, and a location is text, never a link."""

from html import escape

from starlette.responses import HTMLResponse, RedirectResponse, Response

from outl_fs.errors import OutlError
from outl_fs.registry.messages import Resolution
from outl_fs.system.text import printable

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; frame-ancestors 'none'"
_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>
:root {{ color-scheme: light dark }}
body {{ font: 1rem/1.5 system-ui, sans-serif; max-width: 44rem; margin: 3rem auto; padding: 0 1rem;
  overflow-wrap: anywhere }}
pre {{ white-space: pre-wrap; padding: .75rem; background: #8882; border-radius: .25rem }}
</style>
<h1>{title}</h1>
{body}
</html>
"""


def _tag(name: str, text: str) -> str:
    return f"<{name}>{escape(printable(text))}</{name}>"


def _page(title: str, parts: list[str], status: int = 200) -> Response:
    page = _PAGE.format(title=escape(title), body="\n".join(parts))
    return HTMLResponse(page, status, {"Content-Security-Policy": _POLICY})


def resolution_page(found: Resolution, origin: str) -> Response:
    block = f"/{found.block_id}" if found.block_id else ""
    if found.server != origin:
        # Redirect one step only: the operator allowed that origin, but a peer named the rest.
        onward = next(url for url in found.via if not url.startswith(f"{origin}/"))
        return RedirectResponse(onward + block, 302)
    url = found.via[0]
    what = f"the outl workspace {found.workspace_id}"
    command = "page list"
    if found.block_id:
        what = f"block {found.block_id} in {what}"
        command = f"block get {found.block_id}"
    parts = [
        _tag("p", f"This address names {what}."),
        _tag("p", "The notes are not on this server. With a copy on your device, run:"),
        _tag("pre", f"outl -w {url} {command}"),
        _tag("h2", "Getting a copy"),
    ]
    if found.location is None:
        parts.append(_tag("p", "Its owner has published no location, so ask them for one."))
    else:
        kind = "git repository" if found.location.kind == "git" else "Syncthing folder"
        parts += [
            _tag("p", f"Its owner shares it as this {kind}:"),
            _tag("pre", found.location.value),
        ]
    parts += [
        _tag("p", "Then tell outl where your copy is:"),
        _tag("pre", "outl workspace add PATH"),
    ]
    return _page(url.removeprefix(f"{origin}/"), parts)


def front_page(origin: str) -> Response:
    parts = [
        _tag("p", "This server gives names to outl workspaces, and stores no notes."),
        _tag("p", "To outl, which signs with your key, this address means your home workspace:"),
        _tag("pre", f"outl -w {origin}/ page list"),
    ]
    return _page("An outl registry", parts)


def refusal_page(error: OutlError, status: int) -> Response:
    title = error.code.replace("_", " ").capitalize()
    return _page(title, [_tag("p", f"{error.message}."), _tag("p", error.hint)], status)
