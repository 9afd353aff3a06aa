"""The debugger inside each process of a job. It knows no engine."""
