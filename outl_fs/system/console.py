"""Making the standard streams of Windows behave as they do elsewhere."""

import errno
import io
import os
import sys
from typing import Any, TextIO

_VIRTUAL_TERMINAL_PROCESSING = 0x4


def is_terminal(stream: TextIO | None) -> bool:
    """Whether a person is there. On Windows `isatty` is true of NUL as well."""
    if stream is None or not stream.isatty():
        return False
    return sys.platform != "win32" or _console_mode(stream) is not None


def enable_colours(terminal: TextIO) -> bool:
    """False if it would show the codes themselves, as a Windows console does until it is asked."""
    if sys.platform != "win32":
        return True
    mode = _console_mode(terminal)
    if mode is None:
        return False
    if mode & _VIRTUAL_TERMINAL_PROCESSING:
        return True
    return _call("SetConsoleMode", terminal, mode | _VIRTUAL_TERMINAL_PROCESSING)


def is_classic_console(stream: TextIO) -> bool:
    """Whether this is the old console window of Windows, whose fonts have few symbols."""
    if sys.platform != "win32" or not is_terminal(stream):
        return False
    return not any(map(os.environ.get, ("WT_SESSION", "TERM_PROGRAM", "TERM")))


def _console_mode(stream: TextIO) -> int | None:
    import ctypes

    mode = ctypes.c_ulong()
    return mode.value if _call("GetConsoleMode", stream, ctypes.byref(mode)) else None


def _call(function: str, stream: TextIO, argument: object) -> bool:
    if sys.platform != "win32":
        return False
    import ctypes
    import msvcrt

    handle = ctypes.c_void_p(msvcrt.get_osfhandle(stream.fileno()))
    return bool(getattr(ctypes.windll.kernel32, function)(handle, argument))


class _Output(io.FileIO):
    def write(self, content: Any) -> int:
        try:
            return super().write(content)
        except OSError as error:
            if error.errno != errno.EINVAL:  # How Windows says that the reader has gone.
                raise
            raise BrokenPipeError(errno.EPIPE, os.strerror(errno.EPIPE)) from None


def portable_output(stream: TextIO) -> TextIO:
    """On Windows, a pipe or file gets UTF-8 and LF in place of the ANSI code page and CRLF."""
    if sys.platform != "win32" or is_terminal(stream):
        return stream
    return io.TextIOWrapper(
        io.BufferedWriter(_Output(stream.fileno(), "w", closefd=False)),
        encoding=stream.encoding if os.environ.get("PYTHONIOENCODING") else "utf-8",
        errors="backslashreplace",
        newline="\n",
        line_buffering=bool(stream.line_buffering),
    )
