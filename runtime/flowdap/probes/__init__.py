"""Breakpoints compiled into copies of the user's code. Nothing here knows of sockets or threads."""

GENERATED_FILENAME = "<flowdap>"

ENTRY = 0
"""In place of a line number: once per call, before the first statement."""

AFTER_CHANGES = -1
"""In place of a line number: after each instruction that may change some variable."""
