"""What each task of a recorded run reads and writes: files, environment variables and columns.

Only names are noted, never values. `flowdap_adapter.why` searches them for a failure's cause.
"""

HAD = "had"
"""How a process touches each of its variables when it connects, and when a call fails."""
FAILED = "failed"
"""How the first touch begins a message of clues to a failure. Its name is the call's position."""
