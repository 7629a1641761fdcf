"""Posting an alert to the owner's URL. The URL is a secret, so no message repeats it."""

import base64
import re
from urllib.parse import quote, unquote_to_bytes, urlsplit

from outl_fs.alerts.wording import Alert
from outl_fs.errors import OutlError, cause_of

_PATIENCE_SECONDS = 10
# ntfy turns a message of over 4,096 bytes into an attachment.
_LONGEST_BODY = 4000
_LONGEST_TITLE = 200
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")
_INVISIBLE = " \t\r\n\xa0\u200b\ufeff"
_WRAPPERS = ("<>", '""', "''", "\u201c\u201d")


def clean_url(pasted: str) -> str:
    """The URL without the space, quotes or brackets around it. Raises if it is not usable."""
    url = pasted.strip(_INVISIBLE)
    if url[:1] + url[-1:] in _WRAPPERS:
        url = url[1:-1]
    try:
        parts = urlsplit(url)
        is_usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_usable = False
    if not is_usable or " " in url or not url.isprintable():
        hint = "Give one such as https://ntfy.sh/YOUR-TOPIC, with its https:// and no spaces."
        raise OutlError("INVALID_ARG", "--notify needs an http or https URL", hint)
    # It would be posted to a host named like the user.
    if "@" in parts.fragment:
        message = "the URL for --notify has a # before its @"
        raise OutlError("INVALID_ARG", message, "In a password, write # as %23.")
    return url


def post(url: str, alert: Alert) -> str | None:
    """Returns why the alert was not taken."""
    import http.client
    import urllib.request

    parts = urlsplit(url)
    login, _, host = parts.netloc.rpartition("@")
    headers = {
        "Content-Type": "text/plain; charset=utf-8",
        "Title": _header_text(alert.title[:_LONGEST_TITLE]),
        "Priority": "high" if alert.is_urgent else "default",
        "User-Agent": "outl-fs",
    }
    if login:
        pair = unquote_to_bytes(login if ":" in login else f"{login}:")
        headers["Authorization"] = f"Basic {base64.b64encode(pair).decode()}"
    text = f"{alert.title}\n{alert.details}".encode()
    body = text[:_LONGEST_BODY].decode(errors="ignore").encode()
    # It follows no redirect, which would turn the POST into a GET that delivers nothing.
    opener = urllib.request.OpenerDirector()
    opener.add_handler(urllib.request.HTTPHandler())
    opener.add_handler(urllib.request.HTTPSHandler())
    if parts.hostname not in _THIS_MACHINE:
        opener.add_handler(urllib.request.ProxyHandler())
    address = parts._replace(netloc=host, path=_escaped(parts.path), query=_escaped(parts.query))
    try:
        request = urllib.request.Request(address.geturl(), body, headers)
        with opener.open(request, timeout=_PATIENCE_SECONDS) as response:
            status = response.status
    except OSError as error:
        reason = getattr(error, "reason", None)
        cause = cause_of(reason if isinstance(reason, OSError) else error)
        return f"it could not be reached: {cause}"
    except (http.client.HTTPException, ValueError) as error:
        return f"the request failed with {type(error).__name__}"
    return None if 200 <= status < 300 else f"it answered with status {status}"


def _escaped(part: str) -> str:
    return re.sub(r"[^\x21-\x7e]+", lambda match: quote(match[0]), part)


def _header_text(text: str) -> str:
    """Anything but plain ASCII goes as an encoded word (RFC 2047), which ntfy reads."""
    if text.isascii() and text.isprintable() and "=?" not in text:
        return text
    return f"=?UTF-8?B?{base64.b64encode(text.encode()).decode()}?="
