"""What each task of a recorded run reads and writes: files, environment variables and columns.

Only names are noted, never values. `flowdap_adapter.why` searches them for a failure's cause.
"""
