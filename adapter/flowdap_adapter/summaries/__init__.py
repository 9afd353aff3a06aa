"""What each run leaves for the language server: counts and places, and never any data."""
