"""Why a recorded call failed: who wrote the files, variables and columns that it read."""
