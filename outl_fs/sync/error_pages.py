"""Recognising what a server sends in place of a file, which a careless client saves as the file."""

import json
import re

_REASONS = (
    "bad request|unauthori[sz]ed|authorization required|forbidden|(?:page |file )?not found"
    "|method not allowed|not allowed|request time-?out|conflict|gone|locked|too many requests"
    "|(?:request entity|payload|content) too large|precondition failed|insufficient storage"
    "|internal server error|bad gateway|service (?:temporarily )?unavailable|gateway time-?out"
    "|access (?:denied|forbidden)|proxy authentication required|proxy error|server error"
)
_STATUS = "[45][0-9][0-9]"
# These are compiled when first used, which for most folders is never.
_PAGE_START = r"(?is)(?:<\?xml[^>]*>\s*)?(?:<!--.{0,500}?-->\s*){0,8}<(?:!doctype html|html|head)\b"
_PAGE_END = r"(?is)</(?:html|body)>\s*(?:<!--[^>]*>\s*)*\Z"
_HEADING = r"(?is)<(?:title|h1)\b[^>]{0,200}>\s*([^<]{1,200})<"
_ERROR_HEADING = (
    rf"(?:http )?(?:error |status )?{_STATUS}(?:\W+(?:{_REASONS})\b.*)?"
    rf"|(?:{_REASONS})[.!]?(?: \({_STATUS}\))?|error|(?:http )?error {_STATUS}\b.*"
    rf"|.*\| {_STATUS}: .*|.*\| cloudflare|just a moment\.*|error: the request\w* .*"
    rf"|(?:dropbox|google drive|onedrive) - (?:error|[45]xx|{_STATUS}|quota exceeded)\b.*"
)
# Nextcloud and ownCloud title every page with the server's own name.
_GUEST_ERROR = (
    r'(?is)<body id="body-login".*(?:class="error|maintenance mode|internal server error)'
)
_XML_ERROR = r"(?s)(?:<\?xml[^>]*>\s*)?<(\w+:error\b[^>]*DAV:|Error>\s*<Code>).*</(?:\w+:e|E)rror>"
_PLAIN_ERROR = rf"(?:{_STATUS}:? (?:{_REASONS})|error code: [0-9]{{3,4}}|upstream connect error .*)"
_ERROR_KEYS = {"error", "errors", "error_summary", "error_description", "error_msg"}
_OTHER_KEYS = {"message", "user_message", "code", "status", "statusCode", "path", "timestamp"}
_LONGEST_BODY = 16 << 10  # Of an error that is not a web page.
_BLANKS = b"\xef\xbb\xbf \t\r\n"
_STARTS = (b"<", b"{", b"4", b"5", b"error code", b"upstream")


def error_format(content: bytes) -> str | None:
    """If this whole file is a server's error: "html", "xml", "json" or "text"."""
    if not content[:200].lstrip(_BLANKS).startswith(_STARTS):
        return None
    text = content.decode("utf-8-sig", errors="replace").strip()
    if re.match(_PAGE_START, text):
        return "html" if _is_error_page(text) else None
    if len(text) > _LONGEST_BODY:
        return None
    if text.startswith("<"):
        return "xml" if re.fullmatch(_XML_ERROR, text) else None
    if text.startswith("{"):
        return "json" if _is_json_error(text) else None
    return "text" if re.fullmatch(_PLAIN_ERROR, text, re.IGNORECASE) else None


def is_web_page(head: bytes) -> bool:
    return re.match(_PAGE_START, head.decode("utf-8-sig", errors="replace").lstrip()) is not None


def _is_error_page(text: str) -> bool:
    """A note that quotes such a page has words of its own before or after it."""
    headings = [" ".join(each.lower().split()) for each in re.findall(_HEADING, text)[:2]]
    # Google's error pages have no closing tags.
    is_whole = re.search(_PAGE_END, text[-2000:]) or text.endswith("</ins>")
    if not is_whole:
        return False
    if any(re.fullmatch(_ERROR_HEADING, heading) for heading in headings):
        return True
    return re.search(_GUEST_ERROR, text) is not None


def _is_json_error(text: str) -> bool:
    # This spares parsing every sidecar of a workspace.
    if '"error' not in text and '"message"' not in text:
        return False
    try:
        body = json.loads(text)
    except (ValueError, RecursionError):
        return False
    if not body.keys() <= _ERROR_KEYS | _OTHER_KEYS:
        return False
    if any(body.get(key) for key in _ERROR_KEYS):
        return True
    return re.fullmatch(_REASONS, str(body.get("message")), re.IGNORECASE) is not None
