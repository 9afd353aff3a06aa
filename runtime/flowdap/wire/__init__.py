"""The control channel between a job's processes and their coordinator."""
