"""The checks. Each module of a subpackage that has `CHECKS` is found and run.

A subpackage's `ORDER` names the modules that come first in the report; the rest follow by name.
A check only reads. It yields findings, which may offer repairs, and never prints.
"""
