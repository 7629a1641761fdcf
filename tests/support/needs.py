"""Skipping, with the reason, what this machine cannot run. In CI such a skip is a failure."""

import os
import shutil

import pytest

from tests.support.machine import REPOSITORY


def need_programs(*programs):
    if missing := [program for program in programs if not shutil.which(program)]:
        pytest.skip(f"needs {', '.join(missing)}")


def need_root():
    if not hasattr(os, "geteuid") or os.geteuid() != 0:
        pytest.skip("needs root")


def need_wine():
    need_programs("wine")
    if not (REPOSITORY / ".wine" / "stamp").exists():
        pytest.skip("needs Windows Python under Wine: run scripts/setup-wine")


def without_privileges():
    """A command prefix under which file permissions apply, even to root."""
    if os.geteuid() != 0:
        return []
    need_programs("setpriv")
    return ["setpriv", "--bounding-set=-dac_override,-dac_read_search,-fowner", "--inh-caps=-all"]


def under_strace(*expressions):
    """A command prefix that injects faults, such as `inject=fsync:error=EIO:when=2`."""
    need_programs("strace")
    options = [word for expression in expressions for word in ("-e", expression)]
    return ["strace", "-f", "-qq", "-o", os.devnull, *options]
