"""Live jobs: finding them, and joining them as a second client."""
