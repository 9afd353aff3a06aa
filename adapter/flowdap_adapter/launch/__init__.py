"""Starting a job, and ending all of it."""
