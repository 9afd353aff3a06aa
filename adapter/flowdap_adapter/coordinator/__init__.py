"""One per job: its breakpoints, its stop queue and its pause."""
